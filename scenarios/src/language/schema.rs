//! What is known of the language's keys and the models' parameters, from their types and doc comments.

use crate::registry::SchemaOf;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// The schema of a type, with nothing left as a reference but the choices of model.
pub(crate) fn of(schema: SchemaOf) -> Value {
    let mut generator =
        SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = schema(&mut generator).to_value();
    tidy(&mut schema);
    schema
}

/// Makes a schema say what the scenario's reader does: structs refuse other keys, and a tuple of them is one map.
fn tidy(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(map) => {
            map.values_mut().for_each(tidy);
            let parts = map.get("prefixItems").and_then(Value::as_array).cloned().unwrap_or_default();
            if !parts.is_empty() && parts.iter().all(|part| part["type"] == "object") {
                map.retain(|key, _| key == "description");
                map.extend(merged(&parts));
            }
            if map.get("type").is_some_and(|kind| kind == "object")
                && !map.contains_key("additionalProperties")
            {
                map.insert("additionalProperties".into(), false.into());
            }
        }
        _ => {}
    }
}

/// The schema of a map that has the keys of all the `parts`.
pub(crate) fn merged(parts: &[Value]) -> Map<String, Value> {
    let properties: Map<_, _> =
        parts.iter().filter_map(|part| part["properties"].as_object().cloned()).flatten().collect();
    let required: Vec<_> =
        parts.iter().filter_map(|part| part["required"].as_array().cloned()).flatten().collect();
    let entries =
        [("type", json!("object")), ("properties", properties.into()), ("required", required.into())];
    entries
        .into_iter()
        .chain([("additionalProperties", false.into())])
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// The default of each key that has one.
pub(crate) fn defaults(schema: SchemaOf) -> Map<String, Value> {
    let schema = of(schema);
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .map(|(key, property)| (key.clone(), property["default"].clone()))
        .filter(|entry| !entry.1.is_null())
        .collect()
}
