//! A derive may make data of the name of a field or a variant. With serde it keeps its key, by an attribute.

use crate::lang::members::preamble;
use crate::lang::texts::line_before;
use crate::lang::{Change, Renaming};
use crate::locate::spellings;
use crate::syntax::{Declaration, Kind};

const SERDE: [&str; 2] = ["Serialize", "Deserialize"];
/// These make options, columns or strings of names.
const OTHERS: [&str; 9] =
    ["Parser", "Args", "Subcommand", "ValueEnum", "FromRow", "Queryable", "EnumString", "AsRefStr", "FromArgs"];

pub fn keep_key(renaming: &Renaming, change: &mut Change) {
    let is_data = |own: &Declaration| [Kind::Field, Kind::EnumMember].contains(&own.kind);
    let Some((place, own)) = renaming.declared.filter(|(_, own)| is_data(own)) else { return };
    let Some(item) = place.syntax().around(place.offset).find(|around| around.kind.is_type()) else { return };
    let (of_item, of_member) = (preamble(&place.source, item), preamble(&place.source, own));
    let derives =
        |names: &[&str]| of_item.contains("derive") && names.iter().any(|name| !spellings(of_item, name).is_empty());
    if derives(&OTHERS) {
        change.doubt(place.clone(), "a derive makes data of this name");
    }
    let is_unnamed =
        ["skip)", "flatten"].iter().any(|word| of_member.contains(word)) || of_item.contains("transparent");
    if !derives(&SERDE) || is_unnamed {
        return;
    }
    let start = place.source.at(own.span.start);
    let is_alone = line_before(&start).trim().is_empty();
    let joint = if is_alone { format!("{}{}", place.source.line_end(), line_before(&start)) } else { " ".to_owned() };
    let attribute = |key: &str| format!("#[serde(rename = \"{key}\")]{joint}");
    match start.before().strip_suffix(&attribute(renaming.new)) {
        Some(before) if !of_item.contains("rename_all") => {
            change.replace(&place.source, before.len()..start.offset, "")
        }
        _ if of_member.contains("rename =") => {}
        _ if of_item.contains("rename_all") || of_item.contains("cfg_attr") || of_member.contains("rename(") => {
            change.doubt(place.clone(), "serde makes a key of this name");
        }
        _ => change.insert(&place.source, start.offset, &attribute(renaming.old)),
    }
}
