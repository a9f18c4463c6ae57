ortolan_add_test(mlas LIBRARIES ortolan_mlas)
