TEST_PACKAGES += libfaketime inetutils-telnet strace
