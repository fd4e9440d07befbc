//! The steps of one rank's iteration, made a layer at a time.

use super::Training;
use crate::program::{Operation, Primitive, Program, Programs, Sequence, Step};
use crate::workload::{Pass, Pipeline, RankGroups};
use paceline_core::random::{Stream, mix};
use paceline_core::units::{Bytes, Time};
use smallvec::SmallVec;

/// PyTorch's.
const USUAL_BUCKET: Bytes = Bytes(25 << 20);

// The handles of what goes on beside the compute. Gathered weights take two, in turn.
const SENDS: u8 = 0;
const GRADIENTS: u8 = 1;
const WEIGHTS: u8 = 2;

/// A stretch of an iteration.
#[derive(Clone, Copy)]
enum Unit {
    /// The start of a pass, with its first layer.
    Input(Pass, u32),
    /// A layer, with the next of the pass.
    Layer(Pass, u32, Option<u32>),
    Output(Pass),
    Update,
}

/// Counts of a rank's weights: those that all replicas have, and those of its experts.
#[derive(Clone, Copy, Default)]
struct Weights {
    dense: f64,
    expert: f64,
}

impl std::ops::AddAssign for Weights {
    fn add_assign(&mut self, more: Self) {
        self.dense += more.dense;
        self.expert += more.expert;
    }
}

struct Writer {
    job: Training,
    pipeline: Pipeline,
    rank: u32,
    groups: RankGroups,
    slowdown: f64,
    stream: Stream,
    /// The weights whose gradients are ready and not yet being reduced, and all that have had their last gradient.
    bucket: Weights,
    updated: Weights,
    steps: SmallVec<Step, 10>,
}

impl Programs for Training {
    fn program(&self, rank: u32, iteration: u32) -> Box<dyn Program> {
        self.sequence(self.pipeline, rank, iteration)
    }

    fn for_survey(&self, rank: u32) -> Box<dyn Program> {
        self.sequence(self.pipeline.shortest(), rank, 0)
    }
}

impl Training {
    fn sequence(&self, pipeline: Pipeline, rank: u32, iteration: u32) -> Box<dyn Program> {
        let layers = u64::from(self.shape.layers);
        let first_of =
            move |chunk: u32| (layers * u64::from(chunk) / u64::from(pipeline.chunks())) as u32;
        let units = pipeline.passes(rank).flat_map(move |pass| {
            let first = first_of(pass.chunk);
            let count = first_of(pass.chunk + 1) - first;
            let layer = move |index| {
                first
                    + if pass.is_forward {
                        index
                    } else {
                        count - 1 - index
                    }
            };
            let next = move |index| (index + 1 < count).then(|| layer(index + 1));
            let layers = (0..count).map(move |index| Unit::Layer(pass, layer(index), next(index)));
            let input = [Unit::Input(pass, layer(0))].into_iter();
            input.chain(layers).chain([Unit::Output(pass)])
        });
        let is_slow = self.stragglers.binary_search(&rank).is_ok();
        let place = u64::from(rank) << 32 | u64::from(iteration);
        let mut writer = Writer {
            job: self.clone(),
            pipeline,
            rank,
            groups: pipeline.grid.groups_of(rank),
            slowdown: if is_slow { self.slowdown } else { 1.0 },
            stream: Stream::from_hash(mix(self.seed ^ mix(place + 1))),
            bucket: Weights::default(),
            updated: Weights::default(),
            steps: SmallVec::new(),
        };
        Sequence::boxed(units.chain([Unit::Update]).flat_map(move |unit| {
            writer.write(unit);
            std::mem::take(&mut writer.steps)
        }))
    }

    /// What a rank has of a layer. The embeddings go with the first and the last.
    fn weights_of(&self, layer: u32) -> Weights {
        let shape = &self.shape;
        let tensor = f64::from(self.strategy.tensor);
        let embeddings = u8::from(layer == 0) + u8::from(layer + 1 == shape.layers);
        let others = shape.attention_weights + f64::from(embeddings) * shape.embedding_weights;
        let experts = f64::from(shape.experts / self.strategy.expert) * shape.feed_forward_weights;
        let shared_out = if self.strategy.expert > 1 {
            experts
        } else {
            0.0
        };
        Weights {
            dense: (others + experts - shared_out) / tensor,
            expert: shared_out / tensor,
        }
    }

    /// The size of so many times a micro-batch's activations.
    fn activations(&self, share: f64) -> Bytes {
        let values = f64::from(self.strategy.micro_batch) * self.shape.sequence * self.shape.hidden;
        size_of_values(share * values, self.strategy.value_size)
    }
}

fn size_of_values(count: f64, each: Bytes) -> Bytes {
    Bytes((count * each.0 as f64).ceil() as u64)
}

fn weights_handle(layer: u32) -> u8 {
    WEIGHTS + (layer % 2) as u8
}

impl Writer {
    fn write(&mut self, unit: Unit) {
        let strategy = self.job.strategy;
        match unit {
            Unit::Input(pass, layer) => {
                if strategy.zero == 3 && strategy.overlap {
                    self.gather(self.job.weights_of(layer), weights_handle(layer));
                }
                let input = self.pipeline.input(self.rank, pass);
                self.steps.extend(input.map(Step::Run));
            }
            Unit::Layer(pass, layer, next) => {
                let gathered = if strategy.overlap { next } else { Some(layer) };
                if strategy.zero == 3 {
                    if let Some(layer) = gathered {
                        self.gather(self.job.weights_of(layer), weights_handle(layer));
                    }
                    self.steps.push(Step::Wait(weights_handle(layer)));
                }
                self.layer(pass, layer);
            }
            Unit::Output(pass) => {
                let size = self.job.activations(1.0 / f64::from(strategy.tensor));
                let output = self.pipeline.output(self.rank, pass, size);
                self.steps
                    .extend(output.map(|send| Step::Start(send, SENDS)));
                if strategy.overlap || strategy.zero >= 2 {
                    self.reduce_bucket();
                }
                if !strategy.overlap {
                    self.steps.push(Step::Wait(GRADIENTS));
                }
            }
            Unit::Update => {
                self.reduce_bucket();
                self.steps.push(Step::Wait(GRADIENTS));
                self.compute(self.job.optimizer);
                if matches!(strategy.zero, 1 | 2) {
                    self.gather(self.updated, WEIGHTS);
                }
            }
        }
    }

    fn layer(&mut self, pass: Pass, layer: u32) {
        let direction = usize::from(!pass.is_forward);
        let time = self.job.layer_times[direction];
        let is_last = layer + 1 == self.job.shape.layers;
        let output = if is_last {
            self.job.output_times[direction]
        } else {
            Time::ZERO
        };
        if pass.is_forward {
            self.attention(time / 2);
            self.feed_forward(time - time / 2);
            self.compute(output);
        } else {
            self.compute(output);
            self.feed_forward(time - time / 2);
            self.attention(time / 2);
            self.take_gradients(pass, layer);
        }
    }

    fn compute(&mut self, time: Time) {
        let factor = self.slowdown * (1.0 + self.job.jitter * self.stream.uniform());
        if time > Time::ZERO {
            let time = if factor == 1.0 {
                time
            } else {
                time.scale(factor)
            };
            self.steps.push(Step::Run(Operation::Compute(time)));
        }
    }

    fn reduce_activations(&mut self) {
        if self.job.strategy.tensor > 1 {
            let size = self.job.activations(1.0);
            let sum = Operation::collective(Primitive::AllReduce, self.groups.tensor, size);
            self.steps.push(Step::Run(sum));
        }
    }

    fn exchange_tokens(&mut self, primitive: Primitive) {
        if self.job.strategy.expert > 1 {
            let share = self.job.shape.top_k / f64::from(self.job.strategy.tensor);
            let size = self.job.activations(share);
            let exchange = Operation::collective(primitive, self.groups.expert, size);
            self.steps.push(Step::Run(exchange));
        }
    }

    fn attention(&mut self, time: Time) {
        self.compute(time);
        self.reduce_activations();
    }

    fn feed_forward(&mut self, time: Time) {
        self.exchange_tokens(Primitive::AllToAll);
        self.compute(time);
        self.exchange_tokens(Primitive::AllToAllBack);
        self.reduce_activations();
    }

    /// Gradients add up over the micro-batches, unless they are sharded.
    fn take_gradients(&mut self, pass: Pass, layer: u32) {
        let strategy = self.job.strategy;
        let weights = self.job.weights_of(layer);
        let is_last = pass.micro_batch + 1 == self.pipeline.micro_batches;
        if is_last {
            self.updated += weights;
        }
        if is_last || strategy.zero >= 2 {
            self.bucket += weights;
        }
        let size = size_of_values(self.bucket.dense + self.bucket.expert, self.gradient_size());
        if strategy.overlap && size >= strategy.bucket.unwrap_or(USUAL_BUCKET) {
            self.reduce_bucket();
        }
    }

    fn gradient_size(&self) -> Bytes {
        let strategy = &self.job.strategy;
        strategy.gradient_size.unwrap_or(strategy.value_size)
    }

    fn reduce_bucket(&mut self) {
        let primitive = match self.job.strategy.zero {
            0 => Primitive::AllReduce,
            _ => Primitive::ReduceScatter,
        };
        let weights = std::mem::take(&mut self.bucket);
        self.among_replicas(primitive, weights, self.gradient_size(), GRADIENTS);
    }

    fn gather(&mut self, weights: Weights, handle: u8) {
        let each = self.job.strategy.value_size;
        self.among_replicas(Primitive::AllGather, weights, each, handle);
    }

    fn among_replicas(&mut self, primitive: Primitive, weights: Weights, each: Bytes, handle: u8) {
        let strategy = &self.job.strategy;
        let parts = [
            (weights.dense, self.groups.data, strategy.data),
            (
                weights.expert,
                self.groups.expert_data,
                strategy.data / strategy.expert,
            ),
        ];
        for (count, group, replicas) in parts {
            if count > 0.0 && replicas > 1 {
                let collective =
                    Operation::collective(primitive, group, size_of_values(count, each));
                self.steps.push(Step::Start(collective, handle));
            }
        }
    }
}
