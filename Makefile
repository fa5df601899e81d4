# Each target installs what it needs: see scripts/install-tools.

export PATH := $(CURDIR)/.tools/bin:$(PATH)

INSTALL_SERVERS := XDG_DATA_HOME="$(CURDIR)/.tools/data" "$(or $(CARGO_TARGET_DIR),target)/debug/sextant" install
SERVERS := typescript pyright vue svelte ty pyrefly basedpyright intelephense lua bash

.PHONY: demo build quick test test-heavy lint linters dist check-install check-windows bench fuzz

demo:
	scripts/install-tools demo
	cargo build --locked
	scripts/demo

# The tools install while the crate builds. One build with the tests' features serves both kinds of test.
build:
	scripts/install-tools test & cargo build --locked --bins --tests; built=$$?; wait $$! && exit $$built

quick: build
	node tests/run.mjs quick & $(MAKE) linters && cargo test --locked; passed=$$?; wait $$! && exit $$passed

test: build
	($(INSTALL_SERVERS) $(SERVERS) && node tests/run.mjs) & $(MAKE) linters && cargo test --locked; passed=$$?; wait $$! && exit $$passed

# The code for Windows, the presets whose servers take gigabytes, and the tests that start OpenCode 1 many times.
test-heavy: build
	scripts/check-target x86_64-pc-windows-msvc
	scripts/install-tools heavy
	$(INSTALL_SERVERS) jdtls omnisharp dart
	HEAVY=yes node --test --test-reporter=spec tests/presets.test.mjs tests/cases.test.mjs tests/opencode-search.test.mjs tests/opencode-trouble.test.mjs

lint:
	scripts/install-tools test
	$(MAKE) linters

# It installs nothing, so tests can run beside it.
linters:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	node_modules/.bin/biome ci
	node node_modules/typescript/bin/tsc
	actionlint .github/workflows/*.yml

dist:
	python3 scripts/dist

check-windows:
	scripts/install-tools windows
	scripts/check-windows

check-install: dist
	scripts/install-tools test
	scripts/check-install

# BENCH=relay runs one; see docs/benchmarks.md for the names.
bench:
	scripts/install-tools bench
	cargo bench --locked --no-run --bench relay --bench locate
	node benches/run.mjs $(BENCH)

fuzz:
	command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
	for target in $$(cargo +nightly fuzz list); do cargo +nightly fuzz run $$target -- -max_total_time=60 || exit; done
