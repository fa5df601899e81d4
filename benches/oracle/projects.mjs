// The real projects that the oracle judges. Declarations come from the files that match `pick`.

import * as corpus from "../corpus.mjs";
import { cargo, go, pyright, tsc } from "./compilers.mjs";
import { byCtags } from "./ctags.mjs";
import { gcc } from "./gcc.mjs";
import { byTypeScript } from "./typescript.mjs";

const typescript = (include, paths) => ({
  language: "TypeScript",
  typed: true,
  sources: /\.ts$/,
  declarations: byTypeScript,
  compiler: tsc("typescript7", { include, compilerOptions: { paths, strict: true, moduleResolution: "bundler" } }),
});
const python = { language: "Python", sources: /\.py$/, pick: /^src\//, declarations: byCtags, compiler: pyright };
const native = { typed: true, declarations: byCtags, compiler: gcc };
const rust = {
  language: "Rust",
  typed: true,
  sources: /\.rs$/,
  pick: /^src\/(?!tests)/,
  separator: "::",
  declarations: byCtags,
  compiler: cargo,
};

const PROJECTS = {
  rxjs: { ...typescript(["src"], {}), pick: /^src\/internal\// },
  lumino: { ...typescript(["packages/*/src"], { "@lumino/*": ["./packages/*/src/index.ts"] }), pick: /\/src\// },
  express: {
    language: "CommonJS",
    typed: false,
    sources: /\.js$/,
    pick: /^lib\//,
    declarations: byTypeScript,
    // TypeScript 7 no longer reads prototypes as classes.
    compiler: tsc("typescript", {
      include: ["index.js", "lib", "test", "examples"],
      compilerOptions: { allowJs: true, checkJs: true, strict: true, module: "node16", maxNodeModuleJsDepth: 0 },
    }),
  },
  flask: { ...python, typed: true },
  requests: { ...python, typed: false },
  bbolt: {
    language: "Go",
    typed: true,
    sources: /\.go$/,
    pick: /^(?!bolt_(?!linux|unix\.|amd64)|.*_(test|windows)\.go)/,
    declarations: byCtags,
    compiler: go,
  },
  walkdir: rust,
  semver: rust,
  libuv: {
    ...native,
    language: "C",
    sources: /\.[ch]$/,
    pick: /^(include\/uv(\/unix)?\.h|src\/[^/]+|src\/unix\/(internal\.h|(core|fs|loop|linux-\w+|pipe|process|signal|stream|tcp|thread|udp)\.c))$/,
  },
  leveldb: {
    ...native,
    language: "C++",
    sources: /\.(cc?|h)$/,
    pick: /^(db|include|table|util)\/(?!.*(test|windows))/,
    separator: "::",
  },
};

/** A project by its name, prepared in `folder`. */
export function project(name) {
  if (!PROJECTS[name]) throw new Error(`${name} is none of these projects: ${NAMES.join(", ")}`);
  const prepare = Object.entries(corpus).find(([exported]) => exported === name)[1];
  return { name, folder: prepare(), separator: ".", ...PROJECTS[name] };
}

export const NAMES = Object.keys(PROJECTS);
