// Wires the stages together.
