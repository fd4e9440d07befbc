//! What is known of the language's keys and the models' parameters, from their types and doc comments.

use super::Top;
use super::nodes::NodeKind;
use crate::language::Registry;
use crate::language::registry::{SchemaOf, Shelf};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// The schema of a type, with nothing left as a reference but the choices of model.
pub(crate) fn of(schema: SchemaOf) -> Value {
    let mut generator = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let mut schema = schema(&mut generator).to_value();
    if !generator.definitions().is_empty() {
        // Only a type that holds itself has these.
        schema["definitions"] = generator.take_definitions(false).into();
    }
    tidy(&mut schema);
    schema
}

/// Makes a schema say what the scenario's reader does: structs refuse other keys, and a tuple of them is one map.
fn tidy(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(map) => {
            map.values_mut().for_each(tidy);
            let parts = map
                .get("prefixItems")
                .and_then(Value::as_array)
                .cloned()
                .unwrap_or_default();
            if !parts.is_empty() && parts.iter().all(|part| part["type"] == "object") {
                map.retain(|key, _| key == "description");
                map.extend(merged(&parts));
            }
            if map
                .get("type")
                .is_some_and(|kind| kind == "object" || kind[0] == "object")
                && !map.contains_key("additionalProperties")
            {
                map.insert("additionalProperties".into(), false.into());
            }
        }
        _ => {}
    }
}

/// The schema of a map that has the keys of all the `parts`.
fn merged(parts: &[Value]) -> Map<String, Value> {
    let properties: Map<_, _> = parts
        .iter()
        .filter_map(|part| part["properties"].as_object().cloned())
        .flatten()
        .collect();
    let required: Vec<_> = parts
        .iter()
        .filter_map(|part| part["required"].as_array().cloned())
        .flatten()
        .collect();
    let entries = [
        ("type", json!("object")),
        ("properties", properties.into()),
        ("required", required.into()),
    ];
    entries
        .into_iter()
        .chain([("additionalProperties", false.into())])
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// The default of each key that has one. They are kept, as to find them takes longer than a small run does.
pub(crate) fn defaults(schema: SchemaOf) -> Arc<Map<String, Value>> {
    static KNOWN: Mutex<BTreeMap<usize, Arc<Map<String, Value>>>> = Mutex::new(BTreeMap::new());
    let find = || {
        let schema = of(schema);
        let properties = schema["properties"].as_object().into_iter().flatten();
        let defaults = properties.map(|(key, property)| (key.clone(), property["default"].clone()));
        Arc::new(defaults.filter(|entry| !entry.1.is_null()).collect())
    };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(schema as usize).or_insert_with(find).clone()
}

/// Builds the schema of the whole language.
#[derive(Default)]
struct Assembly {
    definitions: Map<String, Value>,
}

impl Assembly {
    fn params(&mut self, schema: SchemaOf) -> Value {
        let mut params = of(schema);
        if let Some(Value::Object(own)) = params
            .as_object_mut()
            .and_then(|map| map.remove("definitions"))
        {
            self.definitions.extend(own);
        }
        params
    }

    /// Defines a choice of model: its name, or a map whose other keys depend on its `type`.
    fn choice<T>(&mut self, name: &str, shelf: &Shelf<T>, shared: Value) {
        let names = names(shelf);
        let cases = shelf.entries.iter().map(|entry| {
            let required = if shelf.default == Some(&entry.name) { json!([]) } else { json!(["type"]) };
            let keys = merged(&[json!({"properties": {"type": true}}), shared.clone(), self.params(entry.schema)]);
            json!({"if": {"type": "object", "properties": {"type": {"const": entry.name}}, "required": required}, "then": keys})
        });
        let required = if shelf.default.is_some() {
            json!([])
        } else {
            json!(["type"])
        };
        let map = json!({"type": "object", "properties": {"type": names}, "required": required});
        let choice = json!({"anyOf": [names, map], "allOf": cases.collect::<Vec<_>>()});
        self.definitions.insert(name.to_owned(), choice);
    }

    /// Makes the schema of a node's keys depend on its `model`.
    fn with_models<T>(&mut self, node: &mut Value, shelf: &Shelf<T>) {
        let cases = shelf.entries.iter().map(|entry| {
            let chosen =
                json!({"properties": {"model": {"const": entry.name}}, "required": ["model"]});
            json!({"if": chosen, "then": {"properties": {"params": self.params(entry.schema)}}})
        });
        node["allOf"] = cases.collect();
        node["properties"]["model"] = names(shelf);
    }
}

fn names<T>(shelf: &Shelf<T>) -> Value {
    let names = shelf
        .entries
        .iter()
        .map(|entry| json!({"const": entry.name, "description": help(&of(entry.schema))}));
    json!({"anyOf": names.collect::<Vec<_>>()})
}

/// A schema's description, as one line.
pub(crate) fn help(schema: &Value) -> String {
    schema["description"]
        .as_str()
        .unwrap_or_default()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

impl Registry {
    /// A JSON Schema of the scenario language with these models, which gives editors completion.
    pub fn schema(&self) -> Value {
        let mut assembly = Assembly::default();
        let mut top = of(Top::json_schema);
        let mut kind = of(NodeKind::json_schema);
        assembly.with_models(
            &mut top["properties"]["nodes"]["additionalProperties"],
            &self.nodes,
        );
        assembly.with_models(&mut kind, &self.nodes);
        let models = json!({"description": "Other models for the topology's groups, by name.", "additionalProperties": kind});
        assembly.choice(
            "topology",
            &self.topologies,
            json!({"properties": {"models": models}}),
        );
        assembly.choice(
            "routing",
            &self.routings,
            of(super::routing::SharedKeys::json_schema),
        );
        assembly.choice(
            "traffic",
            &self.traffics,
            of(super::traffic::SharedKeys::json_schema),
        );
        assembly.choice("transport", &self.transports, json!({}));
        assembly.choice("sizes", &self.sizes, json!({}));
        assembly.choice("queue", &self.queues, json!({}));
        assembly.choice("cc", &self.controls, json!({}));
        top["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        top["title"] = "Paceline scenario".into();
        top["patternProperties"] = json!({"^x-": true});
        top["definitions"] = assembly.definitions.into();
        top
    }
}
