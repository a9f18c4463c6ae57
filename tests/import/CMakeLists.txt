ortolan_add_test(import LIBRARIES test_support ortolan_import onnx)
