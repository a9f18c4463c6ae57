ortolan_add_test(base LIBRARIES test_support)
