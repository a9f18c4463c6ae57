ortolan_add_test(cpu LIBRARIES test_support ortolan_cpu)
