// The CPU provider's rewrites, in the order in which they run: ORTOLAN_REWRITE(name, function).

// Quantized operators, before anything changes the nodes between their markers.
ORTOLAN_REWRITE("unsigned-activations", UseUnsignedActivations)
ORTOLAN_REWRITE("dequantize-later", DequantizeLater)
ORTOLAN_REWRITE("integer-products", UseIntegerProducts)
ORTOLAN_REWRITE("scale-integer-products", ScaleIntegerProducts)
ORTOLAN_REWRITE("bias-integer-products", AddBiasToIntegerProducts)
ORTOLAN_REWRITE("requantize", Requantize)
ORTOLAN_REWRITE("quantized-weights", MultiplyByQuantizedWeights)
ORTOLAN_REWRITE("gather-quantized-rows", GatherQuantizedRows)
ORTOLAN_REWRITE("dequantize-once", DequantizeOnce)

// Spellings of one operator.
ORTOLAN_REWRITE("unbundle", Unbundle)
ORTOLAN_REWRITE("recognize-activations", RecognizeActivations)
ORTOLAN_REWRITE("recognize-layer-normalization", RecognizeLayerNormalization)
ORTOLAN_REWRITE("recognize-group-normalization", RecognizeGroupNormalization)

// Control flow.
ORTOLAN_REWRITE("append-in-loop", CollectAppendedPieces)

// Attention.
ORTOLAN_REWRITE("einsum-as-matmul", EinsumAsMatMul)
ORTOLAN_REWRITE("transpose-without-reshapes", TransposeWithoutReshapes)
ORTOLAN_REWRITE("attention", FuseAttention)

// Less arithmetic.
ORTOLAN_REWRITE("pointwise-before-resize", ConvolveBeforeResize)

// Products and convolutions take in the nodes around them.
ORTOLAN_REWRITE("linear", MakeLinear)
ORTOLAN_REWRITE("affine-into-linear", FoldAffineIntoLinear)
ORTOLAN_REWRITE("residual", FuseResidual)
ORTOLAN_REWRITE("activation", FuseActivation)

// Chains of convolutions, once each has its activation and residual.
ORTOLAN_REWRITE("separable-conv", FuseSeparableConv)

// Layers have their final form, and elementwise nodes are still apart.
ORTOLAN_REWRITE("unread-rows", SkipUnreadRows)

// Whatever elementwise work is left.
ORTOLAN_REWRITE("add-into-normalization", AddIntoNormalization)
ORTOLAN_REWRITE("activation-into-normalization", ActivationIntoNormalization)
ORTOLAN_REWRITE("chain-batch-normalization", ChainBatchNormalization)
ORTOLAN_REWRITE("chain-elementwise", ChainElementwise)
