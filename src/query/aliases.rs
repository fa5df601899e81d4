//! Other names and other files through which a symbol is used: renaming imports, macros, generated declarations.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Outcome;
use super::inquiry::Inquiry;
use super::outline::{Entry, bare_name};
use super::source::{Source, Spot};
use crate::config::Preset;
use crate::locate::spellings;

#[derive(Clone)]
pub struct Alias {
    pub name: String,
    pub only_in: Option<Arc<Source>>,
    /// Where the code gives the name.
    pub declared: Option<Spot>,
}

/// The macros of one file: each one's name and body.
pub struct Macros<'s>(&'s str, Vec<(&'s str, Range<usize>)>);

impl Alias {
    pub fn everywhere(name: &str) -> Self {
        Self { name: name.to_owned(), only_in: None, declared: None }
    }

    fn declared_at(spot: Spot, is_local: bool) -> Self {
        Self { name: spot.word().to_owned(), only_in: is_local.then(|| spot.source.clone()), declared: Some(spot) }
    }

    pub fn covers(&self, other: &Self) -> bool {
        let path = |alias: &Self| alias.only_in.as_ref().map(|source| source.path.clone());
        self.name == other.name && (self.only_in.is_none() || path(self) == path(other))
    }
}

/// The names that these references give the symbol.
pub async fn of(inquiry: &Inquiry<'_>, references: &[Spot]) -> Outcome<Vec<Alias>> {
    let syntax = &inquiry.preset().syntax;
    let mut aliases = Vec::new();
    for spot in references {
        let renamed = spot.name_after(syntax.alias.as_ref()).filter(|_| spot.is_in_import(syntax.import.as_ref()));
        let is_default =
            syntax.default_export.is_some() && renamed.as_ref().is_some_and(|name| name.word() == "default");
        if is_default || spot.preceded_by(syntax.default_export.as_ref()).is_some() {
            aliases.extend(default_imports(inquiry, spot.path()).await?);
        } else if let Some(name) =
            renamed.or_else(|| spot.name_before(syntax.exported_as.as_ref()).filter(|_| !spot.is_call()))
        {
            aliases.extend((name.word() != "_").then(|| Alias::declared_at(name, false)));
        } else {
            aliases.extend(spot.name_after(syntax.local_alias.as_ref()).map(|name| Alias::declared_at(name, true)));
        }
    }
    Ok(aliases)
}

/// The names under which files may import a module's default export. A package's name can stand for any of its files.
async fn default_imports(inquiry: &Inquiry<'_>, module: &Path) -> Outcome<Vec<Alias>> {
    let preset = inquiry.server.launch.preset.clone();
    let stem = |path: &Path| path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
    let mut stems: Vec<String> = stem(module).into_iter().chain(module.parent().and_then(stem)).collect();
    if let Some((package, folder)) = preset.package.as_ref().zip(package_of(&preset, module)) {
        let manifest = crate::config::parse_jsonc(&folder.join(&package.manifest)).unwrap_or_default();
        stems.extend([folder, Path::new(manifest["name"].as_str().unwrap_or_default())].into_iter().filter_map(stem));
    }
    let find = move |source: &Source| {
        let imports = preset.syntax.default_import.iter().flat_map(|syntax| syntax.captures_iter(&source.text));
        // `.` and `..` have no name to compare.
        let fitting =
            imports.filter(|import| stem(Path::new(&import["from"])).is_none_or(|from| stems.contains(&from)));
        fitting.filter_map(|import| Some(import.iter().skip(1).flatten().next()?.start())).collect()
    };
    let mut names = inquiry.search("from", false, Some(module), find.clone()).await?;
    names.extend(inquiry.search("require", false, Some(module), find).await?);
    let alias = |spot: Spot| {
        // `export { default as name }` hands the name on to other files.
        let is_handed_on = spot.before().trim_end().ends_with("as");
        Alias { name: spot.word().to_owned(), only_in: (!is_handed_on).then(|| spot.source.clone()), declared: None }
    };
    Ok(names.into_iter().map(alias).collect())
}

pub fn package_of<'p>(preset: &Preset, file: &'p Path) -> Option<&'p Path> {
    let manifest = &preset.package.as_ref()?.manifest;
    file.ancestors().skip(1).find(|folder| folder.join(manifest).is_file())
}

/// Whether one place is a declaration that was generated from the other. `None` when that cannot be told.
pub async fn is_generated_twin(inquiry: &Inquiry<'_>, one: &Spot, other: &Spot) -> Outcome<Option<bool>> {
    let Some(package) = &inquiry.preset().package else { return Ok(Some(false)) };
    let declared_stem = |spot: &Spot| {
        let name = spot.path().file_name()?.to_str()?;
        package.declarations.iter().find_map(|suffix| name.strip_suffix(suffix.as_str())).map(str::to_owned)
    };
    let (stem, source) = match (declared_stem(one), declared_stem(other)) {
        (Some(stem), None) => (stem, other),
        (None, Some(stem)) => (stem, one),
        _ => return Ok(Some(false)),
    };
    let folder = package_of(inquiry.preset(), one.path());
    if one.word() != other.word() || folder != package_of(inquiry.preset(), other.path()) {
        return Ok(Some(false));
    }
    let mut containers = Vec::new();
    for spot in [one, other] {
        containers.push(inquiry.outline(&spot.source).await?.container(spot.offset));
    }
    let has_stem = |path: &Path| path.file_stem().is_some_and(|own| own == stem.as_str());
    if containers[0] != containers[1] {
        return Ok(Some(false));
    }
    // Its own source declares the name; a bundle of declarations has no such source.
    let hits = inquiry.hits(one.word(), Some(source.path())).await?;
    let mut rivals = Vec::new();
    for hit in hits.iter().filter(|hit| *hit != source && declared_stem(hit).is_none() && hit.path() != source.path()) {
        if package_of(inquiry.preset(), hit.path()) == folder
            && !hit.is_in_import(inquiry.preset().syntax.import.as_ref())
        {
            let outline = inquiry.outline(&hit.source).await?;
            if outline.declared_at(hit.offset).is_some() && outline.container(hit.offset) == containers[0] {
                rivals.push(hit.path());
            }
        }
    }
    Ok(match (has_stem(source.path()), rivals.iter().any(|rival| has_stem(rival))) {
        _ if rivals.is_empty() => Some(true),
        (own, rival) if own != rival => Some(own),
        _ => None,
    })
}

/// Whether a whole argument of a macro became a part of a declared name, as in `TEST(Suite, Name)`.
pub async fn is_pasted(inquiry: &Inquiry<'_>, hit: &Spot) -> Outcome<bool> {
    if !hit.before().trim_end().ends_with(['(', ',']) || !hit.after().trim_start().starts_with([')', ',']) {
        return Ok(false);
    }
    let outline = inquiry.outline(&hit.source).await?;
    // What a macro declares has the macro's own call as its span, and so does not spell its name there.
    let made: Vec<_> = outline
        .0
        .iter()
        .filter(|entry| entry.span.contains(&hit.offset))
        .map(|entry| (bare_name(&entry.label), entry))
        .collect();
    let is_made = |(name, entry): &(String, &Entry)| {
        name.contains(hit.word()) && spellings(&hit.source.text[entry.span.clone()], name).is_empty()
    };
    Ok(made.iter().any(is_made) && made.iter().all(|(name, _)| name != hit.word()))
}

impl<'s> Macros<'s> {
    pub fn of(preset: &Preset, source: &'s Source) -> Self {
        let definitions = preset.syntax.macro_definition.iter().flat_map(|syntax| syntax.captures_iter(&source.text));
        let macros = definitions.filter_map(|it| Some((it.get(1)?.as_str(), it.get(1)?.end()..it.get(0)?.end())));
        Self(&source.text, macros.collect())
    }

    /// Whether the word is a parameter of the macro that it stands in.
    pub fn is_parameter(&self, spot: &Spot) -> bool {
        let Self(text, macros) = self;
        let mut around = macros.iter().filter(|(_, body)| body.contains(&spot.offset));
        let parameters = around.find_map(|(_, body)| Some(text[body.clone()].strip_prefix('(')?.split_once(')')?.0));
        parameters.is_some_and(|parameters| !spellings(parameters, spot.word()).is_empty())
    }

    /// The macro whose body holds `offset`, and those of this file that expand to it.
    pub fn reaching(&self, offset: usize) -> Vec<String> {
        let Self(text, macros) = self;
        let mut names: Vec<&str> =
            macros.iter().filter(|(_, body)| body.contains(&offset)).map(|(name, _)| *name).collect();
        let mut next = 0;
        while let Some(&inner) = names.get(next) {
            next += 1;
            for (name, body) in macros {
                if !names.contains(name) && !spellings(&text[body.clone()], inner).is_empty() {
                    names.push(name);
                }
            }
        }
        names.into_iter().map(str::to_owned).collect()
    }
}
