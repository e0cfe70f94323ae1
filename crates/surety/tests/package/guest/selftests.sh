#!/bin/sh
# Runs Linux's selftests. For each program it prints the name, its status, and how many cases pass and fail.
limit=300
apt-get install --no-install-recommends libcap2 libnuma1 lib32gcc-s1 perl psmisc python3 >&2
mkdir -p /var/log/selftests
cd selftests || exit

# So that each of mm's programs runs through `record`, with the arguments and huge pages that it needs.
cat >/usr/local/bin/record <<END
#!/bin/sh
name="\$(basename "\$PWD")/\$(echo "\$*" | sed 's|\./||; s|^bash ||')"
log=/var/log/selftests/\$(echo "\$name" | tr '/ ' __)
timeout --kill-after 30 $limit "\$@" >"\$log" 2>&1 </dev/null
status=\$?
passed=\$(grep -a '^ok\|\[OK\]\|\[PASS' "\$log" | grep -avc SKIP)
failed=\$(grep -ac '^not ok\|\[FAIL' "\$log")
echo "\$name: status \$status, \$passed passed, \$failed failed" >>/var/log/selftests/all
END
chmod +x /usr/local/bin/record
: >/var/log/selftests/all
# shellcheck disable=SC2016
sed 's/("$@" 2>&1)/(record "$@")/' mm/run_vmtests.sh >mm/recorded.sh

# Some of them assume where the heap is, so both kernels get the same layout.
(cd mm && setarch --addr-no-randomize bash recorded.sh >&2) || :
grep -v '^mm:\|^futex:' kselftest-list.txt | while IFS=: read -r folder program; do
    (cd "$folder" && record "./$program")
done
for program in futex/functional/futex_*; do
    (cd futex/functional && record "./${program##*/}")
done
cat /var/log/selftests/all
