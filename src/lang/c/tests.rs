use crate::lang::testing::{moved, reading};

#[test]
fn only_the_linker_and_the_loader_read_strings() {
    let function = ("a.c", "int §open_till(void) { return 0; }\n");
    assert_eq!(reading(&[function, ("lib.map", "global: ¦open_till;")]), "unknown");
    assert_eq!(reading(&[function, ("b.c", "void *f(void *h) { return dlsym(h, \"¦open_till\"); }")]), "unknown");
    assert_eq!(reading(&[function, ("b.c", "void f(void) { puts(\"¦open_till\"); }")]), "other");
    assert_eq!(reading(&[("a.c", "static int §helper(void) { return 0; }\n"), ("lib.map", "¦helper;")]), "other");
}

#[tokio::test]
async fn a_plain_path_in_a_build_file_is_mended_and_a_pattern_that_loses_the_file_is_a_doubt() {
    let after = async |build: (&str, &str)| moved(&[("src/fees.c", ""), build], "src/fees.c", "lib/costs.c").await;
    let listed = ("CMakeLists.txt", "add_library(shop src/fees.c)\n");
    assert_eq!(after(listed).await, ["CMakeLists.txt: add_library(shop lib/costs.c)"]);
    let rooted = ("CMakeLists.txt", "add_library(shop ${PROJECT_SOURCE_DIR}/src/fees.c)\n");
    assert_eq!(after(rooted).await, ["CMakeLists.txt: add_library(shop ${PROJECT_SOURCE_DIR}/lib/costs.c)"]);
    assert_eq!(after(("src/meson.build", "files('fees.c')\n")).await, ["src/meson.build: files('../lib/costs.c')"]);
    assert_eq!(after(("CMakeLists.txt", "file(GLOB ALL src/*.c)\n")).await, ["doubt CMakeLists.txt:1"]);
    assert_eq!(after(("other/CMakeLists.txt", "file(GLOB ALL src/*.c)\n")).await, [""; 0]);
    assert_eq!(after(("CMakeLists.txt", "add_test(run ${CMAKE_BINARY_DIR}/src/fees)\n")).await, [""; 0]);
    assert_eq!(after(("Makefile", "all: src/fees\n")).await, ["doubt Makefile:1"]);
    assert_eq!(after(("Makefile", "tidy:\n\t$(CLANG_FORMAT) src/*.c\n")).await, [""; 0]);
    assert_eq!(after(("CMakeLists.txt", "# see src/fees.c\n")).await, [""; 0]);
}
