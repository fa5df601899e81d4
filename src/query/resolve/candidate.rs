//! The declarations that a name could mean, and how what was typed chooses among them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::backend::{Entry, NamedPosition, Outline};
use crate::config::Preset;
use crate::lang::{FilePosition, Source};
use crate::locate::Symbol;
use crate::query::verify::stub_stem;
use crate::query::{Item, Operation, prefer};
use crate::syntax::{Kind, words};
use crate::text::read_source;

#[derive(Debug, Clone)]
pub struct Candidate {
    pub position: FilePosition,
    /// One of LSP's kinds, or `use of`.
    pub kind: &'static str,
    /// The names on the way to it, its own last.
    pub path: Vec<String>,
    pub is_local: bool,
    /// For one in a library: a file of the project whose server has found it.
    pub home: Option<PathBuf>,
}

/// A name as it was typed, and what for.
pub struct Wanted {
    pub symbol: Symbol,
    pub operation: Operation,
}

impl Candidate {
    /// What syntax shows to be declared at a position.
    pub fn declared_at(position: &FilePosition) -> Option<Self> {
        let declaration = position.declaration().filter(|it| it.name.start == position.offset)?;
        let spelt = |name: &str| Symbol::parse(name).map_or(name.to_owned(), |symbol| symbol.name);
        let path = position.syntax().path_to(declaration).into_iter().map(spelt).collect();
        Some(Self {
            position: position.clone(),
            kind: declaration.kind.name(),
            path,
            is_local: declaration.local_to.is_some(),
            home: None,
        })
    }

    pub fn outlined(source: &Arc<Source>, outline: &Outline, entry: &Entry) -> Self {
        let (position, path) = (source.at(entry.offset), outline.path_to(entry));
        Self { position, kind: entry.kind, path, is_local: outline.is_local(entry), home: None }
    }

    pub fn listed(NamedPosition { position, kind, path, .. }: NamedPosition) -> Self {
        Self { position, kind, path, is_local: false, home: None }
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn owner(&self) -> Option<&String> {
        self.path.iter().rev().nth(1)
    }

    fn syntax_kind(&self) -> Option<Kind> {
        self.position.declaration().map(|declaration| declaration.kind)
    }

    fn is_callable(&self) -> bool {
        ["function", "method", "constructor", "macro", "operator"].contains(&self.kind)
            || self.syntax_kind() == Some(Kind::Accessor)
    }

    fn is_type(&self) -> bool {
        ["class", "struct", "interface", "enum"].contains(&self.kind)
    }

    /// Whether the qualifiers appear, in order, among its package, its folders, its file and its containers.
    pub fn is_qualified_by(&self, qualifiers: &[String]) -> bool {
        let qualifiers: Vec<_> = qualifiers
            .iter()
            .filter(|name| !["crate", "self", "this", "super", "prototype"].contains(&name.as_str()))
            .collect();
        let follows = |qualifiers: &[&String]| {
            let file = self.position.path().with_extension("");
            let modules = file.iter().map(|part| part.to_string_lossy().replace('-', "_"));
            let mut around = modules.chain(self.path.iter().take(self.path.len().saturating_sub(1)).cloned());
            qualifiers.iter().all(|qualifier| around.any(|name| name == **qualifier))
        };
        let packages = qualifiers.iter().take_while(|it| self.position.syntax().is_in_package(it)).count();
        follows(&qualifiers[packages..])
            || qualifiers.split_first().is_some_and(|(first, rest)| follows(rest) && self.is_in_package(first))
    }

    fn is_in_package(&self, name: &str) -> bool {
        let is_named = |line: &str, keys: &[&str]| {
            let line = line.replace('-', "_");
            let mut words = words::split(&line).texts().filter(|word| words::is_name(word));
            words.next().is_some_and(|key| keys.contains(&key)) && words.any(|word| word.eq_ignore_ascii_case(name))
        };
        let manifest = |folder: &Path| {
            crate::config::PACKAGE_MANIFESTS.iter().find_map(|file| read_source(&folder.join(file)).ok())
        };
        let in_manifest = || {
            self.position
                .path()
                .ancestors()
                .find_map(manifest)
                .is_some_and(|text| text.lines().any(|line| is_named(line, &["name", "module"])))
        };
        self.is_in_a_package_called(name) || in_manifest()
    }

    fn is_in_a_package_called(&self, name: &str) -> bool {
        self.position.language().package_name(&self.position.source).is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn item(&self) -> Item {
        Item {
            name: Some(self.name().to_owned()),
            kind: Some(self.kind.to_owned()),
            container: self.owner().cloned(),
            ..Item::at(&self.position)
        }
    }
}

impl Wanted {
    /// Keeps the candidates that the name most plainly means. The qualifiers have been applied.
    pub fn narrow(&self, all: &mut Vec<Candidate>, preset: Option<&Preset>) {
        let Symbol { name, qualifiers, is_call, signature, keyword, interface } = &self.symbol;
        let implements = |it: &Candidate| {
            let owner = it.position.declaration().and_then(|own| it.position.syntax().parent(own));
            owner.is_some_and(|owner| {
                owner.bases.iter().any(|at| Some(it.position.source.at(*at).word()) == interface.as_deref())
            })
        };
        prefer(all, implements);
        match keyword.as_deref().unwrap_or_default() {
            "fn" | "func" | "function" | "def" | "method" | "async" => prefer(all, Candidate::is_callable),
            word @ ("class" | "struct" | "union" | "enum" | "interface" | "trait" | "type" | "typedef" | "using") => {
                prefer(all, Candidate::is_type);
                prefer(all, |it| {
                    (it.syntax_kind() == Some(Kind::Alias)) == ["type", "typedef", "using"].contains(&word)
                });
                prefer(all, |it| it.kind == word.replace("trait", "interface"));
            }
            "const" | "let" | "var" | "val" | "static" => prefer(all, |it| !it.is_type()),
            "mod" | "module" | "namespace" => prefer(all, |it| ["module", "namespace"].contains(&it.kind)),
            "macro" => prefer(all, |it| it.kind == "macro"),
            _ => {}
        }
        prefer(all, |it| !it.is_local);
        signature.iter().for_each(|written| super::signature::narrow(all, |candidate| &candidate.position, written));
        if *is_call || self.operation.is_about_calls() {
            prefer(all, |it| it.is_callable() || it.is_type());
        }
        if self.operation == Operation::GoToImplementation {
            prefer(all, |it| it.is_callable() || it.is_type());
            prefer(all, |it| {
                it.kind == "interface" || it.position.declaration().is_some_and(|it| !it.has_body && it.is_member)
            });
        }
        prefer(all, |it| it.syntax_kind() != Some(Kind::Key));
        prefer(all, |it| !it.position.declaration().is_some_and(|it| it.is_nested));
        prefer(all, |it| preset.is_none_or(|preset| stub_stem(preset, it.position.path()).is_none()));
        prefer(all, |it| qualifiers.is_empty() || it.owner() == qualifiers.last());
        // `shelf.Limit` is not that of a package in a folder below `shelf`.
        prefer(all, |it| qualifiers.last().is_some_and(|last| it.owner().is_none() && it.is_in_a_package_called(last)));
        // `flask.url_for` is the function, though a class in that package has such a method.
        prefer(all, |it| {
            qualifiers.is_empty()
                || !it.position.declaration().is_some_and(|it| it.is_member)
                || it.owner() == qualifiers.last()
        });
        // `Ledger` is the class; `Ledger::Ledger` its constructor.
        prefer(all, |it| it.owner() != Some(name));
        // `typedef struct node { ... } node` is one type to its users, who write the second name.
        let repeats_the_tag = |it: &Candidate| {
            it.syntax_kind() == Some(Kind::Alias)
                && it
                    .position
                    .declaration()
                    .is_some_and(|own| own.bases.iter().any(|at| it.position.source.at(*at).word() == name))
        };
        if all.iter().any(|it| it.position.language().has_prototypes() && repeats_the_tag(it)) {
            prefer(all, |it| it.syntax_kind() == Some(Kind::Alias) || !it.is_type());
        }
    }
}
