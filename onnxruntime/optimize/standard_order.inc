// The rewrites whose results are standard ONNX, in the order in which they run:
// ORTOLAN_REWRITE(name, function).

ORTOLAN_REWRITE("drop-identities", DropIdentities)
