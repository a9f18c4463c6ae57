// The functions that return each family's rows, in alphabetical order.
ORTOLAN_FAMILY(ContainerOperators)
ORTOLAN_FAMILY(GatherOperators)
ORTOLAN_FAMILY(GeneratorOperators)
ORTOLAN_FAMILY(SlicingOperators)
ORTOLAN_FAMILY(ViewOperators)
