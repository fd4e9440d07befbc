//! The training of a transformer, from its description.

mod model;
mod steps;

pub use model::{Model, Preset};

use super::{Grid, Pipeline};
use crate::program::{Group, Purpose, Shares};
use model::Shape;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Fraction, Invalid, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a model and its data are divided among ranks.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Strategy {
    /// How many consecutive ranks share each layer.
    pub tensor: u32,
    /// How many stages the layers are divided among.
    pub pipeline: u32,
    /// How many replicas there are of all that.
    pub data: u32,
    /// How many consecutive replicas share the experts among them.
    pub expert: u32,
    /// How many chunks of layers each stage has. With more than 1 the pipeline is interleaved.
    pub interleave: u32,
    /// How many sequences a micro-batch has.
    pub micro_batch: u32,
    /// How many micro-batches each replica takes in an iteration.
    pub micro_batches: u32,
    /// ZeRO's stage: 1 shards the optimiser's state among the replicas, 2 the gradients too, and 3 the weights too.
    pub zero: u8,
    /// Whether gradients are reduced, and weights gathered, while other layers compute.
    pub overlap: bool,
    /// Gradients are then reduced once those of whole layers come to this size; by default 25MiB.
    pub bucket: Option<Bytes>,
    /// The size of an activation or a weight.
    pub value_size: Bytes,
    /// The size of a weight's gradient; by default the same.
    pub gradient_size: Option<Bytes>,
    /// The k-th most popular rank of an expert group gets tokens in proportion to k^-skew; by default all get as many.
    pub skew: Option<f64>,
}

impl Default for Strategy {
    fn default() -> Self {
        Self {
            tensor: 1,
            pipeline: 1,
            data: 1,
            expert: 1,
            interleave: 1,
            micro_batch: 1,
            micro_batches: 1,
            zero: 0,
            overlap: true,
            bucket: None,
            value_size: Bytes(2),
            gradient_size: None,
            skew: None,
        }
    }
}

/// How long ranks compute.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Timing {
    /// The time of a forward pass, for one layer and one micro-batch on one rank.
    pub forward: Option<Time>,
    /// That of a backward pass; by default twice as long.
    pub backward: Option<Time>,
    /// In place of both: the TFLOP/s that a GPU sustains while it computes.
    pub tflops: Option<f64>,
    /// The time of the optimiser's step, at the end of an iteration; by default 0.
    pub optimizer: Option<Time>,
    /// Each compute takes longer by a random share of up to this; by default 0.
    pub jitter: Option<Fraction>,
}

/// A training job's programs.
#[derive(Clone, Debug)]
pub struct Training {
    shape: Shape,
    strategy: Strategy,
    pipeline: Pipeline,
    /// The forward and the backward time of a layer, and of the output's embedding.
    layer_times: [Time; 2],
    output_times: [Time; 2],
    optimizer: Time,
    jitter: f64,
    seed: u64,
    /// The ranks that are slow, in order, and by what factor.
    stragglers: std::sync::Arc<[u32]>,
    slowdown: f64,
}

impl Strategy {
    fn check(&self, shape: &Shape) -> Result<(), Invalid> {
        let counts = [
            ("tensor", self.tensor),
            ("pipeline", self.pipeline),
            ("data", self.data),
            ("expert", self.expert),
            ("interleave", self.interleave),
            ("micro_batch", self.micro_batch),
            ("micro_batches", self.micro_batches),
        ];
        for (key, count) in counts {
            Invalid::unless(
                (1..=1_000_000).contains(&count),
                key,
                "be from 1 to 1000000",
            )?;
        }
        let ranks = u64::from(self.tensor) * u64::from(self.pipeline) * u64::from(self.data);
        let must = "make at most 10000000 ranks, with `tensor` and `pipeline`";
        Invalid::unless(ranks <= 10_000_000, "data", must)?;
        Invalid::unless(self.interleave <= 1_000, "interleave", "be at most 1000")?;
        let must = format!("be at most the {} layers, with `interleave`", shape.layers);
        Invalid::unless(
            self.pipeline * self.interleave <= shape.layers,
            "pipeline",
            &must,
        )?;
        if self.interleave > 1 {
            Invalid::unless(self.pipeline > 1, "interleave", "go with a `pipeline`")?;
            let is_whole = self.micro_batches.is_multiple_of(self.pipeline);
            let must = "be a multiple of `pipeline`, if that is interleaved";
            Invalid::unless(is_whole, "micro_batches", must)?;
        }
        Invalid::unless(
            self.data.is_multiple_of(self.expert),
            "expert",
            "divide `data`",
        )?;
        let must = format!("divide `experts`, which is {}", shape.experts);
        Invalid::unless(shape.experts.is_multiple_of(self.expert), "expert", &must)?;
        Invalid::unless(self.zero <= 3, "zero", "be from 0 to 3")?;
        let is_used = self.overlap || self.bucket.is_none();
        Invalid::unless(is_used, "bucket", "not go with `overlap: false`")?;
        let sizes = [
            ("value_size", Some(self.value_size)),
            ("gradient_size", self.gradient_size),
        ];
        for (key, size) in sizes {
            let is_small = size.is_none_or(|size| (1..=8).contains(&size.0));
            Invalid::unless(is_small, key, "be from 1B to 8B")?;
        }
        let is_used = self.skew.is_none() || self.expert > 1;
        Invalid::unless(is_used, "skew", "go with an `expert` above 1")?;
        Shares::check_skew(self.skew.unwrap_or(0.0))
    }
}

impl Timing {
    /// A multiplication and an addition for each weight and token, and attention's two products of sequences.
    fn forward_times(&self, shape: &Shape, strategy: &Strategy) -> Result<[Time; 2], Invalid> {
        let Some(tflops) = self.tflops else {
            Invalid::unless(
                self.forward.is_some(),
                "forward",
                "be given, or else `tflops`",
            )?;
            return Ok([self.forward.unwrap_or_default(), Time::ZERO]);
        };
        let is_alone = self.forward.or(self.backward).is_none();
        Invalid::unless(is_alone, "tflops", "not go with `forward` or `backward`")?;
        Invalid::unless(
            tflops > 0.0 && tflops.is_finite(),
            "tflops",
            "be above zero",
        )?;
        let tokens = f64::from(strategy.micro_batch) * shape.sequence;
        let flops = tflops * 1e12 * f64::from(strategy.tensor);
        let weights = shape.attention_weights + shape.top_k * shape.feed_forward_weights;
        let layer = 2.0 * weights + 4.0 * shape.sequence * shape.hidden;
        let for_a_token = [layer, 2.0 * shape.embedding_weights];
        Ok(for_a_token.map(|operations| Time::from_secs_f64(tokens * operations / flops)))
    }
}

impl Training {
    /// The job, if its description can be used. The seed is for its jitter and its skew.
    pub fn new(
        model: Model,
        strategy: Strategy,
        timing: Timing,
        seed: u64,
    ) -> Result<Self, Invalid> {
        let shape = model.shape()?;
        strategy.check(&shape)?;
        let [forward, output] = timing.forward_times(&shape, &strategy)?;
        let grid = Grid {
            tensor: strategy.tensor,
            data: strategy.data,
            pipeline: strategy.pipeline,
            expert: strategy.expert,
        };
        Ok(Self {
            shape,
            strategy,
            pipeline: Pipeline {
                grid,
                interleave: strategy.interleave,
                micro_batches: strategy.micro_batches,
            },
            layer_times: [
                forward,
                timing.backward.unwrap_or(forward.saturating_add(forward)),
            ],
            output_times: [output, output.saturating_add(output)],
            optimizer: timing.optimizer.unwrap_or_default(),
            jitter: timing.jitter.map_or(0.0, Fraction::get),
            seed,
            stragglers: [].into(),
            slowdown: 1.0,
        })
    }

    /// Makes some ranks compute so many times as long.
    pub fn slow_down(&mut self, mut ranks: Vec<u32>, slowdown: f64) {
        ranks.sort_unstable();
        self.stragglers = ranks.into();
        self.slowdown = slowdown;
    }

    /// How its ranks are arranged.
    pub fn grid(&self) -> Grid {
        self.pipeline.grid
    }

    /// The groups that its programs name.
    pub fn groups(&self) -> Vec<Group> {
        let mut groups = Vec::from_iter(self.grid().groups());
        let mut stream = Stream::from_hash(self.seed);
        if let Some(skew) = self.strategy.skew {
            for group in groups
                .iter_mut()
                .filter(|group| group.purpose == Purpose::Expert)
            {
                group.shares = Shares::skewed(self.strategy.expert, skew, &mut stream);
            }
        }
        groups
    }
}
