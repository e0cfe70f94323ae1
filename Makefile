# Cargo compiles CaDiCaL anew for clippy and for each profile, which ccache makes quick. The last
# folder is where rustup installs, in case scripts/setup has only just run it.
export PATH := /usr/lib/ccache:$(PATH):$(HOME)/.cargo/bin

SURETY := target/release/surety
KCFI := --config kernel/jit/kcfi.config
# The features that are tested together.
X86_KERNEL := --with jit,probes,$(CURDIR)/kernel/probes/selftests
ARM_KERNEL := --arch aarch64 --with jit,hive,validation $(KCFI)
CFI_KERNEL := --with cfi,jit,validation
DEVICES := --iommu --device edu,dma_mask=0xffffffffff

.PHONY: build setup setup-dev setup-kernel demo test test-kernel test-kernel-full proofs mutants
.PHONY: kernels test-cfi test-kernel-strict lint bench clean
# Cargo and lake both write core/.lake, and each is parallel by itself.
.NOTPARALLEL:

build:
	cargo build --locked --release --package surety

# Installs what building needs.
setup:
	@scripts/setup

# Installs what the tests and benchmarks need as well.
setup-dev:
	@scripts/setup --dev

# Installs what the kernel lab needs as well.
setup-kernel:
	@scripts/setup --kernel

demo: setup build
	@scripts/demo $(SURETY)

test: setup-dev proofs lint
	$(MAKE) -C llvm test
	cargo test --locked --workspace

# Packs the binary, its man pages and its completions into target/dist/surety_*.deb.
.PHONY: dist test-install
dist: build
	@scripts/dist $(SURETY) target/dist

# Uses the package, an installation by Cargo and a dependent crate, the last two of the last commit.
test-install: setup-dev build
	cargo test --locked --workspace --test cli install:: -- --ignored --test-threads 1

kernels: setup-kernel build
	$(SURETY) kernel build $(X86_KERNEL)
	$(SURETY) kernel build $(ARM_KERNEL)

# Tests the lab and every feature but cfi, on one kernel for each architecture.
test-kernel: kernels
	$(SURETY) kernel test $(X86_KERNEL)
	$(SURETY) kernel test $(ARM_KERNEL)
	SURETY_TEST_KERNEL='$(X86_KERNEL)' \
		cargo test --locked --workspace --test kernel -- --ignored --test-threads 1

# It excludes kprobes, so it has a kernel of its own.
test-cfi: setup-kernel build
	$(SURETY) kernel test $(CFI_KERNEL) $(DEVICES)
	$(SURETY) kernel test $(CFI_KERNEL),kernel/cfi/logging --append surety_cfi=log logging/

# Tests on processors that differ from the default guest's, then under kCFI, KASAN and lockdep.
TEST := $(SURETY) kernel test --with jit,validation
CLEARS := --env SURETY_TEST_CLEARS_HISTORY=1
INTEL := --cpu-model max,vendor=GenuineIntel
test-kernel-strict: setup-kernel build
	$(TEST) $(INTEL) --append 'spectre_v2=retpoline,lfence spectre_bhi=on' $(CLEARS) jit/hardening
	$(TEST) $(INTEL) --append 'spectre_v2=retpoline retbleed=force,stuff' jit/hardening jit/sockets
	$(SURETY) kernel test $(ARM_KERNEL) --cpu-model cortex-a76 $(CLEARS) \
		--env SURETY_TEST_LACKS=E0PD jit/hardening hive/processor
	$(TEST) $(KCFI) --config kernel/jit/debug.config --timeout 3600

# Also compares with the stock kernels, and measures. PARTS chooses among the comparisons.
test-kernel-full: setup-dev test-kernel test-cfi test-kernel-strict
	$(SURETY) kernel test --arch x86_64 --with validation --control
	$(SURETY) kernel test --arch aarch64 --with validation --control
	$(SURETY) kernel test --with cfi --control --cpu-model max,-smep,-smap $(DEVICES)
	kernel/probes/bench/run.sh $(SURETY)
	kernel/cfi/bench/run.sh $(SURETY)
	kernel/hive/bench/run.sh $(SURETY)
	cargo run --locked --package surety-compare -- $(SURETY) $(PARTS)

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
	shellcheck .ci/run scripts/* $$(find kernel crates llvm -name '*.sh')

# PARTS chooses among the parts that docs/benchmarks.md lists.
bench: setup-dev build
	cargo run --locked --release --package surety-bench -- $(PARTS)

clean:
	rm -rf target core/.lake
