//! Editing the text of a JSON settings file, leaving all else as it was written.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

/// The text after `change` has been applied to its one object.
pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<String, String> {
    let (mark, body) = text.strip_prefix('\u{feff}').map_or(("", text), |body| ("\u{feff}", body));
    let root = CstRootNode::parse(body, &Default::default()).map_err(|error| error.to_string())?;
    change(&root.object_value_or_create().ok_or("it must hold one object")?)?;
    Ok(format!("{mark}{root}"))
}

/// Of a key that is given twice, the last counts.
pub fn property(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(name))
}

pub fn property_or(object: &CstObject, name: &str, default: CstInputValue) -> CstObjectProp {
    property(object, name).unwrap_or_else(|| object.append(name, default))
}

pub fn object(parent: &CstObject, name: &str) -> Option<CstObject> {
    property(parent, name)?.object_value()
}

pub fn value(property: &CstObjectProp) -> Value {
    property.value().and_then(|node| node.to_serde_value()).unwrap_or_default()
}

pub fn empty() -> CstInputValue {
    CstInputValue::Object(Vec::new())
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}

/// Removes a key whose list or object has nothing left in it.
pub fn remove_if_empty(parent: &CstObject, name: &str) {
    let is_empty =
        |it: &Value| it.as_array().is_some_and(Vec::is_empty) || it.as_object().is_some_and(|it| it.is_empty());
    property(parent, name).filter(|it| is_empty(&value(it))).into_iter().for_each(CstObjectProp::remove);
}

/// Whether a text holds no setting and no comment.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|it| it.is_whitespace() || "{}\u{feff}".contains(it))
}
