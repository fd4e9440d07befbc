//! What a model can ask of the scenario that names it: other parts, other models, and files.

use super::{Top, schema};
use crate::input::document::{Document, Place};
use crate::input::{Binary, Fault, Part, Source, limits};
use crate::language::Registry;
use crate::language::registry::{Entry, Keys, SchemaOf, Shelf};
use paceline_core::network::Discipline;
use paceline_models::cc::Algorithm;
use paceline_models::transport::Transport;
use paceline_models::workload::SizeDistribution;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A name, the place of the name, and what it names.
pub(super) type NamedPart<'a, T> = (&'a str, Place, Part<T>);

/// A file that a scenario names, by a path that is relative to the scenario's own.
#[derive(JsonSchema)]
#[schemars(with = "String", title = "a path")]
pub struct File;

/// A model of one kind: its name, or a map with its name under `type` beside its parameters.
pub struct Choice<K>(PhantomData<K>);

macro_rules! kinds {
    ($($kind:ident: $definition:literal),*) => {$(
        #[doc = concat!("A ", $definition, ", as a scenario names it.")]
        pub struct $kind;

        impl JsonSchema for Choice<$kind> {
            fn schema_name() -> Cow<'static, str> {
                $definition.into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"title": concat!("a ", $definition), "allOf": [{"$ref": concat!("#/definitions/", $definition)}]})
            }
        }
    )*};
}

kinds!(QueueChoice: "queue", Control: "cc", RoutingChoice: "routing", TrafficChoice: "traffic", TopologyChoice: "topology", TransportChoice: "transport", SizesChoice: "sizes");

/// A map from names, in the order of the file.
#[derive(JsonSchema)]
#[schemars(with = "BTreeMap<String, T>")]
pub(crate) struct Named<T: JsonSchema>(PhantomData<T>);

/// What to add to a value of the scenario to make it say all that was used.
enum Resolution {
    Model { name: String, schema: SchemaOf },
    Params(SchemaOf),
    Path(PathBuf),
}

/// Where the files are that a scenario names.
#[derive(Clone, Default)]
pub(crate) struct Files {
    /// Its paths are relative to this.
    pub folder: PathBuf,
    /// Texts that stand in for files, by their names.
    pub given: BTreeMap<String, Arc<str>>,
}

/// The scenario, as models see it while they are set up.
pub struct Setup<'a> {
    document: &'a Arc<Document>,
    files: &'a Files,
    pub(crate) registry: &'a Registry,
    resolutions: RefCell<BTreeMap<Place, Resolution>>,
    pub(super) inputs: RefCell<Vec<(PathBuf, u64)>>,
    pub(super) assumptions: RefCell<Vec<String>>,
    pub(super) notes: RefCell<Vec<String>>,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(
        document: &'a Arc<Document>,
        files: &'a Files,
        registry: &'a Registry,
    ) -> Self {
        Self {
            document,
            files,
            registry,
            resolutions: RefCell::default(),
            inputs: RefCell::default(),
            assumptions: RefCell::default(),
            notes: RefCell::default(),
        }
    }

    pub(crate) fn document(&self) -> &'a Arc<Document> {
        self.document
    }

    /// Reads a part.
    pub fn read<T: DeserializeOwned>(&self, part: Part<T>) -> Result<T, Fault> {
        self.document.read(part.place)
    }

    /// Reads a file.
    pub fn file(&self, part: Part<File>) -> Result<Source, Fault> {
        let name = self.document.read::<String>(part.place)?;
        if let Some(text) = self.files.given.get(&name) {
            return Ok(Source::new(name, &**text));
        }
        let file = self.binary(part, &self.path(part)?, limits::DATA_FILE_BYTES)?;
        Ok(file.into_text()?)
    }

    pub(crate) fn path(&self, part: Part<File>) -> Result<PathBuf, Fault> {
        let path = self
            .files
            .folder
            .join(self.document.read::<String>(part.place)?);
        let resolution = Resolution::Path(path.canonicalize().unwrap_or(path.clone()));
        self.resolutions.borrow_mut().insert(part.place, resolution);
        Ok(path)
    }

    /// Reads the bytes of a file that a part names or implies.
    pub(crate) fn binary(
        &self,
        part: Part<File>,
        path: &Path,
        most_bytes: u64,
    ) -> Result<Binary, Fault> {
        let unreadable = |error| part.fault(format!("cannot read {}: {error}", path.display()));
        let file = Binary::read(path, most_bytes).map_err(unreadable)?;
        // Not the canonical path, so that a link which is pointed elsewhere shows as a change.
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        self.inputs.borrow_mut().push((path, file.digest()));
        Ok(file)
    }

    /// The queue that a part names, with its parameters.
    pub fn queue(&self, part: Part<Choice<QueueChoice>>) -> Result<Discipline, Fault> {
        self.choose(&self.registry.queues, part.place, &["type"])
    }

    /// The congestion control that a part names, with its parameters; without one, the default.
    pub fn congestion_control(
        &self,
        part: Option<Part<Choice<Control>>>,
    ) -> Result<Algorithm, Fault> {
        match part {
            Some(part) => self.choose(&self.registry.controls, part.place, &["type"]),
            None => self.default_of(&self.registry.controls),
        }
    }

    /// The transport that a part names, with its parameters; without one, RoCE.
    pub fn transport(
        &self,
        part: Option<Part<Choice<TransportChoice>>>,
    ) -> Result<Arc<dyn Transport>, Fault> {
        match part {
            Some(part) => self.choose(&self.registry.transports, part.place, &["type"]),
            None => self.default_of(&self.registry.transports),
        }
    }

    /// The distribution of flow sizes that a part names.
    pub fn sizes(&self, part: Part<Choice<SizesChoice>>) -> Result<SizeDistribution, Fault> {
        self.choose(&self.registry.sizes, part.place, &["type"])
    }

    /// Tells the user of something that had to be assumed.
    pub fn assume(&self, assumption: impl Into<String>) {
        self.assumptions.borrow_mut().push(assumption.into());
    }

    /// Tells the user of something that is allowed, though it may not be what was meant.
    pub fn note(&self, note: impl Into<String>) {
        self.notes.borrow_mut().push(note.into());
    }

    /// Does some work, and forgets what that has assumed or noted.
    pub(crate) fn without_remarks<T>(&self, work: impl FnOnce() -> T) -> T {
        let assumptions = self.assumptions.take();
        let notes = self.notes.take();
        let result = work();
        self.assumptions.replace(assumptions);
        self.notes.replace(notes);
        result
    }

    pub(crate) fn default_of<T>(&self, shelf: &Shelf<T>) -> Result<T, Fault> {
        shelf
            .find(shelf.default.unwrap_or_default())?
            .build(Keys::None(Document::ROOT), self)
    }

    /// Builds the model that the value at `place` names. The keys in `taken` are not the model's.
    pub(crate) fn choose<T>(
        &self,
        shelf: &Shelf<T>,
        place: Place,
        taken: &'static [&'static str],
    ) -> Result<T, Fault> {
        let is_map = self.document.is_map(place);
        let entry = match (
            if is_map {
                self.document.get(place, "type")
            } else {
                Some(place)
            },
            shelf.default,
        ) {
            (Some(name), _) => self.find(shelf, name)?,
            (None, Some(default)) => shelf.find(default)?,
            (None, None) => {
                let names: Vec<_> = shelf
                    .entries
                    .iter()
                    .map(|entry| entry.name.as_str())
                    .collect();
                return Err(Fault::at(
                    place,
                    format!(
                        "the key `type` is missing; it is one of {}",
                        names.join(", ")
                    ),
                ));
            }
        };
        let resolution = Resolution::Model {
            name: entry.name.clone(),
            schema: entry.schema,
        };
        self.resolutions.borrow_mut().insert(place, resolution);
        let keys = match is_map {
            true => Keys::In(place, taken),
            false => Keys::None(place),
        };
        entry
            .build(keys, self)
            .map_err(|fault| self.missing_type(shelf, entry, place).unwrap_or(fault))
    }

    /// The fault of a map without a `type`, if it has a key that only other models than the default have.
    fn missing_type<T>(&self, shelf: &Shelf<T>, default: &Entry<T>, place: Place) -> Option<Fault> {
        if !self.document.is_map(place) || self.document.get(place, "type").is_some() {
            return None;
        }
        self.document.entries(place).find_map(|(key, at, _)| {
            let has_key =
                |entry: &&Entry<T>| schema::of(entry.schema)["properties"].get(key).is_some();
            let owners = shelf.entries.iter().filter(has_key);
            let types = Vec::from_iter(owners.map(|entry| format!("`type: {}`", entry.name)));
            let message = format!("the key `{key}` goes with {}", types.join(" or "));
            (!types.is_empty() && !has_key(&default)).then(|| Fault::at(at, message))
        })
    }

    /// The model whose name is at `place`.
    pub(crate) fn find<'s, T>(
        &self,
        shelf: &'s Shelf<T>,
        place: Place,
    ) -> Result<&'s Entry<T>, Fault> {
        shelf
            .find(&self.document.read::<String>(place)?)
            .map_err(|message| Fault::at(place, message))
    }

    pub(crate) fn note_params(&self, place: Place, schema: SchemaOf) {
        self.resolutions
            .borrow_mut()
            .insert(place, Resolution::Params(schema));
    }

    pub(crate) fn entries<T: JsonSchema>(
        &self,
        map: Option<Part<Named<T>>>,
    ) -> Result<Vec<NamedPart<'a, T>>, Fault> {
        match map {
            Some(map) if !self.document.is_map(map.place) => {
                Err(map.fault("expected names, each with its settings: {name: {...}}"))
            }
            _ => {
                let entries = map
                    .into_iter()
                    .flat_map(|map| self.document.entries(map.place));
                Ok(entries
                    .map(|(name, key, value)| (name, key, Part::new(value)))
                    .collect())
            }
        }
    }

    /// The scenario as it was used: with merges and `--set` applied, defaults filled in and paths absolute.
    pub(crate) fn resolved(&self) -> Value {
        self.note_params(Document::ROOT, Top::json_schema);
        let resolutions = self.resolutions.borrow();
        let fill = |value: &mut Value, schema: SchemaOf| {
            let defaults = schema::defaults(schema);
            for (key, default) in value
                .is_object()
                .then_some(&*defaults)
                .into_iter()
                .flatten()
            {
                if value.get(key).is_none() {
                    value[key] = default.clone();
                }
            }
        };
        let mut resolved =
            self.document.to_json(
                Document::ROOT,
                &|place, value| match resolutions.get(&place) {
                    Some(Resolution::Path(path)) => *value = path.to_string_lossy().into(),
                    Some(Resolution::Params(schema)) => fill(value, *schema),
                    Some(Resolution::Model { name, schema }) if value.is_object() => {
                        value["type"] = name.as_str().into();
                        fill(value, *schema);
                    }
                    Some(Resolution::Model { .. }) | None => {}
                },
            );
        let routings = &self.registry.routings;
        if let (None, Ok(entry)) = (
            resolved.get("routing"),
            routings.find(routings.default.unwrap_or_default()),
        ) {
            resolved["routing"] = serde_json::json!({"type": entry.name});
            fill(&mut resolved["routing"], entry.schema);
        }
        resolved
    }
}
