//! The shape of a transformer, and of a few well-known ones.

use paceline_core::units::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

/// A model whose shape its makers have published.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub enum Preset {
    /// GPT-3 with 175 billion weights.
    #[serde(rename = "gpt3_175b")]
    Gpt3,
    /// Llama 2 with 7 billion.
    #[serde(rename = "llama2_7b")]
    Llama2Small,
    /// Llama 3 with 8 billion.
    #[serde(rename = "llama3_8b")]
    Llama3Small,
    /// Llama 3 with 70 billion.
    #[serde(rename = "llama3_70b")]
    Llama3Medium,
    /// Llama 3 with 405 billion.
    #[serde(rename = "llama3_405b")]
    Llama3Large,
    /// Mixtral, with eight experts and 47 billion.
    #[serde(rename = "mixtral_8x7b")]
    Mixtral,
}

/// A transformer, as a scenario gives it.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Model {
    /// A well-known model, which gives the keys from `layers` to `top_k` that are left out.
    pub model: Option<Preset>,
    /// How many layers it has.
    pub layers: Option<u32>,
    /// How many values each token has between layers.
    pub hidden: Option<u32>,
    /// How many tokens a sequence has.
    pub sequence: Option<u32>,
    /// The width of a layer's feed-forward network; by default four times `hidden`.
    pub feed_forward: Option<u32>,
    /// Whether that network has a third matrix, as with SwiGLU; by default it has two.
    pub gated: Option<bool>,
    /// The width of attention's keys, and of its values; by default `hidden`.
    pub kv_width: Option<u32>,
    /// The rows of the embedding, of which the first and the last layer each have one; by default none.
    pub vocabulary: Option<u32>,
    /// How many feed-forward networks each layer has; by default one.
    pub experts: Option<u32>,
    /// How many of them each token goes to; by default two, or the only one.
    pub top_k: Option<u32>,
}

impl Preset {
    fn model(self) -> Model {
        let [
            layers,
            hidden,
            sequence,
            feed_forward,
            kv_width,
            vocabulary,
            experts,
        ] = match self {
            Self::Gpt3 => [96, 12_288, 2_048, 49_152, 12_288, 50_257, 1],
            Self::Llama2Small => [32, 4_096, 4_096, 11_008, 4_096, 32_000, 1],
            Self::Llama3Small => [32, 4_096, 8_192, 14_336, 1_024, 128_256, 1],
            Self::Llama3Medium => [80, 8_192, 8_192, 28_672, 1_024, 128_256, 1],
            Self::Llama3Large => [126, 16_384, 8_192, 53_248, 1_024, 128_256, 1],
            Self::Mixtral => [32, 4_096, 32_768, 14_336, 1_024, 32_000, 8],
        }
        .map(Some);
        Model {
            layers,
            hidden,
            sequence,
            feed_forward,
            gated: Some(!matches!(self, Self::Gpt3)),
            kv_width,
            vocabulary,
            experts,
            ..Model::default()
        }
    }
}

/// What follows from a [`Model`]. Counts of weights are floats, as their products are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub layers: u32,
    pub hidden: f64,
    pub sequence: f64,
    pub experts: u32,
    pub top_k: f64,
    pub attention_weights: f64,
    /// Those of one expert.
    pub feed_forward_weights: f64,
    pub embedding_weights: f64,
}

impl Model {
    pub(super) fn shape(self) -> Result<Shape, Invalid> {
        let preset = self.model.map(Preset::model).unwrap_or_default();
        let count = |key, given: Option<u32>, most: u32| {
            Invalid::unless(given.is_some(), key, "be given, or else a `model`")?;
            let count = given.unwrap_or(0);
            Invalid::unless(
                (1..=most).contains(&count),
                key,
                &format!("be from 1 to {most}"),
            )?;
            Ok::<_, Invalid>(count)
        };
        let layers = count("layers", self.layers.or(preset.layers), 100_000)?;
        let hidden = count("hidden", self.hidden.or(preset.hidden), 1 << 20)?;
        let sequence = count("sequence", self.sequence.or(preset.sequence), 1 << 27)?;
        let feed_forward = self.feed_forward.or(preset.feed_forward);
        let feed_forward = count("feed_forward", feed_forward.or(Some(4 * hidden)), 1 << 22)?;
        let kv_width = self.kv_width.or(preset.kv_width);
        let kv_width = count("kv_width", kv_width.or(Some(hidden)), 1 << 20)?;
        let experts = self.experts.or(preset.experts);
        let experts = count("experts", experts.or(Some(1)), 1 << 16)?;
        let top_k = count("top_k", self.top_k.or(Some(experts.min(2))), experts)?;
        let vocabulary = self.vocabulary.or(preset.vocabulary).unwrap_or(0);
        let matrices = match self.gated.or(preset.gated) {
            Some(true) => 3.0,
            _ => 2.0,
        };
        let hidden = f64::from(hidden);
        Ok(Shape {
            layers,
            hidden,
            sequence: sequence.into(),
            experts,
            top_k: top_k.into(),
            attention_weights: 2.0 * hidden * (hidden + f64::from(kv_width)),
            feed_forward_weights: matrices * hidden * f64::from(feed_forward),
            embedding_weights: hidden * f64::from(vocabulary),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn presets_have_the_weights_that_they_are_known_by() {
        let cases = [
            (Preset::Gpt3, 175e9),
            (Preset::Llama2Small, 6.74e9),
            (Preset::Llama3Small, 8.03e9),
            (Preset::Llama3Medium, 70.6e9),
            (Preset::Llama3Large, 405e9),
            (Preset::Mixtral, 46.7e9),
        ];
        for (preset, known) in cases {
            let shape = preset.model().shape().unwrap();
            let experts = f64::from(shape.experts) * shape.feed_forward_weights;
            let layers = f64::from(shape.layers) * (shape.attention_weights + experts);
            let weights = layers + 2.0 * shape.embedding_weights;
            assert!(
                (weights / known - 1.0).abs() < 0.003,
                "{preset:?}: {weights}"
            );
        }
    }
}
