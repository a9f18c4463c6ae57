// The rewrites whose results are standard ONNX, in the order in which they run:
// ORTOLAN_REWRITE(name, function).

ORTOLAN_REWRITE("unflatten-softmax", UnflattenSoftmax)
ORTOLAN_REWRITE("concat-parts", MergeConcatParts)
ORTOLAN_REWRITE("drop-identities", DropIdentities)
ORTOLAN_REWRITE("constant-reshape", UseConstantReshape)
ORTOLAN_REWRITE("merge-transposes", MergeTransposes)
ORTOLAN_REWRITE("pad-into-conv", MovePadIntoConv)
ORTOLAN_REWRITE("affine-into-conv", FoldAffineIntoConv)
