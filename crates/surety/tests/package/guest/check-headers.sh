#!/bin/sh
# A module builds against the headers, and loads once it is signed with the enrolled key.
headers=/lib/modules/$(uname -r)/build
mkdir outside
printf '#include <linux/module.h>\nMODULE_DESCRIPTION("None");\nMODULE_LICENSE("GPL");\n' >outside/mine.c
echo 'obj-m += mine.o' >outside/Kbuild
make -C "$headers" LLVM=-22 M="$PWD/outside" modules
insmod outside/mine.ko 2>&1 | grep 'Key was rejected'
"$headers/scripts/sign-file" sha256 MOK.key MOK.der outside/mine.ko
insmod outside/mine.ko
