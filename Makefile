# Cargo compiles CaDiCaL anew for clippy and for each profile, which ccache makes quick. The last
# folder is where rustup installs, in case scripts/setup has only just run it.
export PATH := /usr/lib/ccache:$(PATH):$(HOME)/.cargo/bin

SURETY := target/release/surety
KCFI := --config kernel/jit/kcfi.config
# The two kernels of `make test-kernel`.
X86_KERNEL := --with cfi,jit,validation,$(CURDIR)/kernel/cfi/server
ARM_KERNEL := --arch aarch64 --with jit,hive,validation $(KCFI)
# A newer libseccomp than the system's, if scripts/setup could get one.
WITH_PEER := LD_LIBRARY_PATH=$${LD_LIBRARY_PATH:-$${XDG_CACHE_HOME:-$$HOME/.cache}/surety/libseccomp/lib}
DEVICES := --iommu --device edu,dma_mask=0xffffffffff
UEFI := --firmware /usr/share/ovmf/OVMF.fd

.PHONY: build install cross setup setup-dev setup-cross setup-kernel demo test test-kernel
.PHONY: test-kernel-full proofs mutants lab kernels test-cfi test-ciphers test-kernel-strict lint
.PHONY: bench clean
# Cargo and lake both write core/.lake, and each is parallel by itself.
.NOTPARALLEL:

# Each is built apart, so that it gets none of the features that surety turns on in the core.
PRODUCTS := surety surety-capi
# A kernel's image carries the helper, where there are no libraries.
STATIC_HELPER := --release --package surety-helper --bin surety-helper -- \
	-C target-feature=+crt-static -C strip=symbols
build: compat
	for product in $(PRODUCTS); do cargo build --locked --release --package $$product || exit; done
	cargo rustc --locked $(STATIC_HELPER)
	ln -sf libsurety.so target/release/libsurety.so.0

.PHONY: compat
compat:
	cargo build --locked --release --package surety-libseccomp
	scripts/compat target/release

PREFIX := /usr/local
LIBDIR := $(PREFIX)/lib
# It builds nothing, so that it can run as root.
install:
	for part in programs library headers compat; do \
		scripts/install $$part target/release '$(DESTDIR)' '$(PREFIX)' '$(LIBDIR)' || exit; \
	done

# The other of x86_64 and aarch64.
OTHER := $(shell scripts/cross --arch)
CROSS := target/cross/$(OTHER)-unknown-linux-gnu/release
cross: guest-helper
	for product in $(PRODUCTS); do scripts/cross build --release --package $$product || exit; done
	scripts/cross build --release --package surety-libseccomp
	scripts/compat $(CROSS)

# Surety finds the helper for that architecture's kernels in a folder beside itself.
.PHONY: guest-helper
guest-helper: setup-cross
	scripts/cross rustc $(STATIC_HELPER)
	install -D -C -t target/release/$(OTHER) $(CROSS)/surety-helper

.PHONY: i386-helper
I686 := i686-unknown-linux-gnu
i386-helper:
	@scripts/setup --i386
	CC_$(subst -,_,$(I686))=i686-linux-gnu-gcc cargo rustc --locked --target $(I686) \
		--target-dir target/cross --config "target.$(I686).linker='i686-linux-gnu-gcc'" \
		$(STATIC_HELPER)
	install -D -C -t target/release/i386 target/cross/$(I686)/release/surety-helper

# Installs what building needs.
setup:
	@scripts/setup

# Installs what the tests and benchmarks need as well.
setup-dev:
	@scripts/setup --dev

# Installs what building for the other architecture needs as well.
setup-cross:
	@scripts/setup --cross

# Installs what the kernel lab needs as well.
setup-kernel:
	@scripts/setup --kernel

demo: setup build
	@scripts/demo $(SURETY)

test: setup-dev proofs lint
	$(MAKE) -C llvm test
	cargo test --locked --workspace
	$(WITH_PEER) cargo test --locked --workspace --test every_abi --test stand_in -- libseccomp

# Packs Debian packages for this machine into target/dist.
.PHONY: deb dist test-install test-dist
deb: build guest-helper
	@scripts/deb $(shell uname -m) target/release target/dist

# Also packages for the other architecture, a static program for each, and a source archive.
dist: deb cross
	@scripts/deb $(OTHER) $(CROSS) target/dist/$(OTHER)
	@scripts/static $(shell uname -m) target/dist
	@scripts/static $(OTHER) target/dist/$(OTHER)
	@scripts/archive target/dist

# Uses the packages, an installation by Cargo and a dependent crate, the last two of the last commit.
test-install: setup-dev deb
	cargo test --locked --workspace --test cli install:: -- --ignored --test-threads 1

# Uses the rest of what dist packs, and runs the command's and the library's tests on arm64.
test-dist: setup-dev lab dist
	cargo test --locked --workspace --test cli dist:: -- --ignored --test-threads 1
	scripts/test-arm64 --with jit,hive,validation $(KCFI)

# All that the guest tests need, but the kernels.
lab: setup-kernel build guest-helper
	cargo build --locked --release --package surety-random-filters

kernels: lab
	$(SURETY) kernel build $(X86_KERNEL)
	$(SURETY) kernel build $(ARM_KERNEL)

# Tests the lab and every feature but probes, on one kernel for each architecture.
test-kernel: kernels deb test-cfi
	scripts/checkpatch
	$(SURETY) kernel test $(ARM_KERNEL)
	SURETY_TEST_KERNEL='$(X86_KERNEL)' SURETY_TEST_ARM_KERNEL='$(ARM_KERNEL)' \
		cargo test --locked --workspace --test kernel -- --ignored --test-threads 1

# The x86-64 half. The default processor needs retpolines, and Zen 2 a return thunk as well.
BRANCHES := cfi/defences cfi/return-middle cfi/transfers
INTEL := --cpu-model max,vendor=GenuineIntel
WITHOUT_PTI := $(INTEL) --append surety_cfi.accept_loss=pti
test-cfi: lab
	$(SURETY) kernel test $(X86_KERNEL) $(DEVICES)
	$(SURETY) kernel test $(X86_KERNEL),kernel/cfi/logging --append surety_cfi=log logging/
	$(SURETY) kernel test $(X86_KERNEL) --append mitigations=off $(BRANCHES)
	$(SURETY) kernel test $(X86_KERNEL) --cpu-model EPYC-Rome $(BRANCHES)
	$(SURETY) kernel test $(X86_KERNEL) $(WITHOUT_PTI) $(BRANCHES)

# Tests cfi with Linux's assembly as modules, and with the defences that no guest has by default.
CIPHERS := $(SURETY) kernel test $(X86_KERNEL),kernel/cfi/ciphers,kernel/cfi/pretence
ENTRIES := $(BRANCHES) cfi/nested-nmi cfi/healthy
test-ciphers: lab
	$(CIPHERS) ciphers/
	$(CIPHERS) --cpu-model Westmere --append surety_cfi.accept_loss=pti ciphers/ \
		--env 'SURETY_TEST_DRIVERS=ctr-aes-aesni xts-aes-aesni sha256-ssse3 ecb-serpent-sse2'
	$(CIPHERS) $(WITHOUT_PTI) --append 'pretend_controls spectre_v2=ibrs' pretence/ $(ENTRIES)
	$(CIPHERS) --cpu-model EPYC-Rome --append 'pretend_controls retbleed=ibpb' pretence/ $(ENTRIES)
	$(CIPHERS) --cpu-model EPYC-Milan $(ENTRIES)
	$(CIPHERS) $(WITHOUT_PTI) --append 'spectre_v2=retpoline retbleed=force,stuff' $(ENTRIES)
	$(CIPHERS) $(WITHOUT_PTI) --append 'spectre_v2=retpoline,lfence spectre_bhi=on' $(ENTRIES)

# Tests on processors that differ from the default guest's, then under kCFI, KASAN and lockdep.
TEST := $(SURETY) kernel test --with jit
CLEARS := --env SURETY_TEST_CLEARS_HISTORY=1
test-kernel-strict: lab
	$(TEST) $(INTEL) --append 'spectre_v2=retpoline,lfence spectre_bhi=on' $(CLEARS) jit/hardening
	$(TEST) $(INTEL) --append 'spectre_v2=retpoline retbleed=force,stuff' jit/hardening jit/sockets
	$(SURETY) kernel test $(ARM_KERNEL) --cpu-model cortex-a76 $(CLEARS) jit/hardening hive/processor
	$(SURETY) kernel test $(ARM_KERNEL) --cpu-model cortex-a72 hive/
	$(TEST),validation $(KCFI) --config kernel/jit/debug.config --timeout 3600

# Tests the JIT and validation in kernels for 32-bit x86.
.PHONY: test-i386
test-i386: lab i386-helper
	$(TEST) --arch i386
	$(SURETY) kernel test --arch i386 --with validation validation/

# Also compares with the stock kernels, and measures. PARTS chooses among the comparisons.
test-kernel-full: setup-dev test-kernel test-ciphers test-kernel-strict test-i386
	$(SURETY) kernel test --with jit,probes,kernel/probes/selftests
	$(SURETY) kernel test --with jit --config kernel/jit/policies.config jit/policy jit/built-in
	$(SURETY) kernel test --with cfi:branches,kernel/cfi/server $(DEVICES) $(UEFI) \
		--config kernel/cfi/server/iommu.config
	$(SURETY) kernel test --arch x86_64 --with validation --control
	$(SURETY) kernel test --arch aarch64 --with validation --control
	$(SURETY) kernel test --with cfi --control --cpu-model max,-smep,-smap $(DEVICES)
	kernel/cfi/bench/defences.sh $(SURETY) cfi:branches
	kernel/cfi/bench/defences.sh $(SURETY) cfi
	kernel/probes/bench/run.sh $(SURETY)
	kernel/cfi/bench/run.sh $(SURETY)
	$(SURETY) kernel test --arch aarch64 --with kernel/hive/tools --timeout 3600 hive/ tools/
	kernel/hive/bench/run.sh $(SURETY); missed=$$?; \
		cargo run --locked --package surety-compare -- $(SURETY) $(PARTS) && exit $$missed

# Builds kernels from Debian's config, and installs and boots each on a Debian made by debootstrap.
.PHONY: test-package
test-package: lab dist
	@scripts/setup --package
	cargo test --locked --workspace --test package -- --ignored --test-threads 1 --nocapture

# Checks every theorem, twice, and the axioms of the guarantees and of the compiler's replacements.
proofs:
	scripts/scan-lean
	scripts/lake build
	scripts/recheck-lean

# Plants known kinds of bug in the core, and shows a proof refusing each.
mutants: setup-dev
	scripts/mutants

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	scripts/mutants --check
	$(MAKE) -C llvm lint
	shellcheck .ci/run scripts/* $$(find kernel crates tools llvm -name '*.sh')

# PARTS chooses among the parts that docs/reference/benchmarks.md lists.
bench: setup-dev build
	$(WITH_PEER) cargo run --locked --release --package surety-bench -- $(PARTS)

clean:
	rm -rf target core/.lake
