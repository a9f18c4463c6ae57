// The functions that return each family's rows, in alphabetical order.
ORTOLAN_FAMILY(ViewOperators)
