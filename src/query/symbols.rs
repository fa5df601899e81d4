//! Finding declarations by name: the server's list, checked against the outlines of the files that hold the name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::hits::{files_of, needle};
use super::inquiry::Inquiry;
use super::outline::{bare_name, kind_name, names_in};
use super::source::{Source, Spot};
use super::{Item, Outcome};
use crate::locate::{Region, Symbol, spellings, tokens};
use crate::wire::each;

const METHOD: &str = "workspace/symbol";

#[derive(Clone)]
pub struct Declaration {
    pub spot: Spot,
    pub kind: &'static str,
    /// The names on the way to it, its own last.
    pub path: Vec<String>,
    pub is_local: bool,
}

impl Declaration {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// Whether the qualifiers appear, in order, among its folders, its file and its containers.
    pub fn is_qualified_by(&self, qualifiers: &[String]) -> bool {
        let file = self.spot.path().with_extension("");
        let modules = file.iter().map(|part| part.to_string_lossy().replace('-', "_"));
        let mut around = modules.chain(self.path.iter().take(self.path.len().saturating_sub(1)).cloned());
        let real = qualifiers.iter().filter(|name| !["crate", "self", "this", "super"].contains(&name.as_str()));
        real.into_iter().all(|qualifier| around.any(|name| name == *qualifier))
    }

    /// Whether its own container is the last qualifier, which beats a file or folder of that name.
    pub fn is_directly_in(&self, qualifiers: &[String]) -> bool {
        self.path.iter().rev().nth(1) == qualifiers.last()
    }

    pub fn item(&self) -> Item {
        let container = self.path.iter().rev().nth(1).cloned();
        Item { name: Some(self.name().to_owned()), kind: Some(self.kind.to_owned()), container, ..self.spot.item() }
    }
}

impl Inquiry<'_> {
    /// The words of the project's code that are `name`, or without `exact` hold it in any case.
    pub async fn mentions(&self, name: &str, exact: bool) -> Outcome<Vec<Spot>> {
        if exact || name != needle(name) {
            return self.hits(name, None).await;
        }
        let part = name.to_lowercase();
        let find = move |source: &Source| {
            let words =
                tokens(&source.text, &source.path).filter(|token| token.is_word && token.region == Region::Code);
            words
                .filter(|word| source.text[word.span.clone()].to_lowercase().contains(&part))
                .map(|word| word.span.start)
                .collect()
        };
        self.search(name, true, None, find).await
    }

    /// The declarations among `mentions`, and whatever else the server matches to the name.
    pub async fn declarations(&self, symbol: &Symbol, mentions: &[Spot]) -> Outcome<Vec<Declaration>> {
        let mut found = BTreeMap::new();
        let collected = self.clock.for_checking().within(self.collect(&symbol.name, mentions, &mut found)).await;
        match collected.unwrap_or_else(|| Err(self.clock.ran_out("reading the files that hold the name"))) {
            Err(note) if note.is_time_limit() => self.note(note),
            collected => collected?,
        }
        let is_import = |it: &Declaration| it.spot.is_in_import(self.preset().syntax.import.as_ref());
        Ok(found.into_values().filter(|it| !is_import(it) && it.is_qualified_by(&symbol.qualifiers)).collect())
    }

    async fn collect(&self, name: &str, mentions: &[Spot], found: &mut BTreeMap<Spot, Declaration>) -> Outcome<()> {
        let mut unlisted = files_of(mentions);
        if self.has_index() {
            let may_declare: Vec<&Spot> = mentions.iter().filter(|spot| !spot.follows_dot()).collect();
            let files = files_of(may_declare.iter().copied());
            self.read_through(&[self.changed(files.clone()), self.unlisted(files).await?].concat()).await?;
            // Outlines cost a parse each, so a list that was cut is first asked for again, one word at a time.
            // So is a word that the server passed over: clangd matches no part that begins inside a word.
            let (is_cut, part, mut cut) = (self.list(name, found).await?, name.to_lowercase(), BTreeSet::new());
            let listed: BTreeSet<String> = found.values().map(|it| it.name().to_owned()).collect();
            let is_passed_over =
                |word: &str| word != name && !listed.contains(word) && word.to_lowercase().contains(&part);
            for word in may_declare.iter().map(|spot| spot.word()).collect::<BTreeSet<_>>() {
                if (is_cut || is_passed_over(word)) && (word == name || self.list(word, found).await?) {
                    cut.insert(word);
                }
            }
            unlisted = files_of(may_declare.into_iter().filter(|spot| cut.contains(spot.word())));
        } else if !self.preset().lazy_projects || mentions.is_empty() {
            self.list(name, found).await?;
        }
        let mentioned: BTreeSet<&Spot> = mentions.iter().collect();
        for (index, batch) in unlisted.chunks(self.batch_size()).enumerate() {
            (self.progress)(format!("Reading outlines: {} of {}", index * self.batch_size(), unlisted.len()));
            let outlines = futures_util::future::try_join_all(batch.iter().map(|source| self.outline(source))).await?;
            for (source, outline) in batch.iter().zip(outlines) {
                // Rust's `impl` blocks have the name of their type.
                for entry in outline.0.iter().filter(|entry| !entry.label.starts_with("impl") || entry.kind != "object")
                {
                    let (spot, path) = (source.at(entry.offset), outline.path_to(entry));
                    if mentioned.contains(&spot) && path.last().is_some_and(|own| needle(own) == needle(spot.rest())) {
                        found.insert(
                            spot.clone(),
                            Declaration { spot, kind: entry.kind, path, is_local: outline.is_local(entry) },
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds the server's own list, and returns whether it may have been cut short.
    async fn list(&self, query: &str, found: &mut BTreeMap<Spot, Declaration>) -> Outcome<bool> {
        if !self.supports(METHOD) {
            return Ok(true);
        }
        let ask = || async {
            let reply = self.try_ask(METHOD, json!({"query": query})).await?;
            Ok(each(&reply)
                .iter()
                .filter_map(|symbol| Some((self.spot(&symbol["location"])?, symbol.clone())))
                .collect())
        };
        let listed: Vec<(Spot, Value)> = self.freshly(false, ask).await?;
        let is_cut = self.preset().symbol_limit.is_some_and(|limit| listed.len() >= limit);
        for (spot, symbol) in listed {
            let label = symbol["name"].as_str().unwrap_or_default();
            let spot = name_from(spot, &bare_name(label));
            let containers = symbol["containerName"].as_str().unwrap_or_default().split("::").flat_map(names_in);
            let path = containers
                .chain(Some(names_in(label)).filter(|it| !it.is_empty()).unwrap_or(vec![label.to_owned()]))
                .collect();
            found.entry(spot.clone()).or_insert(Declaration {
                spot,
                kind: kind_name(&symbol["kind"]),
                path,
                is_local: false,
            });
        }
        Ok(is_cut)
    }

    /// The symbols of one file, in order. Variables inside functions are left out.
    pub async fn file_symbols(&self, source: &Arc<Source>) -> Outcome<Vec<Item>> {
        let outline = self.outline(source).await?;
        let shown = outline.0.iter().filter(|entry| {
            !outline.is_local(entry) || entry.kind == "class" || (entry.is_function() && entry.is_named())
        });
        let shown = shown.filter(|entry| !source.at(entry.offset).is_in_import(self.preset().syntax.import.as_ref()));
        let item = |entry: &super::outline::Entry| Item {
            name: Some(entry.label.clone()),
            kind: Some(entry.kind.to_owned()),
            depth: Some(outline.parents(entry).count()),
            container: outline.container(entry.offset),
            ..source.at(entry.offset).item()
        };
        Ok(shown.map(item).collect())
    }
}

/// Some servers point at the start of a declaration, not at its name.
fn name_from(spot: Spot, name: &str) -> Spot {
    let head = &spot.rest()[..spot.rest().floor_char_boundary(1000)];
    spellings(head, name).first().map_or(spot.clone(), |span| spot.source.at(spot.offset + span.start))
}
