//! Running the model.

use std::sync::Arc;

use rten::{Model, ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use serde::{Deserialize, Serialize};

use super::tokens::Vocabulary;
use crate::os::sys::{lower_thread_priority, return_free_memory};

/// A direction, in a byte for each dimension. The order of the fields is part of the store's format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Vector {
    /// Brings `values` to a length of 1.
    scale: f32,
    values: Box<[i8]>,
}

impl Vector {
    fn towards(exact: &[f32]) -> Self {
        let largest = exact.iter().fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs()));
        let values = exact.iter().map(|it| (it / largest * 127.0).round() as i8).collect();
        let unscaled = Self { scale: 1.0, values };
        Self { scale: unscaled.cosine(&unscaled).max(1.0).sqrt().recip(), ..unscaled }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        let products =
            self.values.iter().zip(&other.values).map(|(a, b)| i32::from(*a) * i32::from(*b));
        products.sum::<i32>() as f32 * self.scale * other.scale
    }
}

#[derive(Clone, Copy)]
pub enum Priority {
    Query,
    Background,
}

pub struct Encoder {
    model: Model,
    vocabulary: Vocabulary,
    /// A thread for each priority.
    threads: [Arc<ThreadPool>; 2],
    /// Last, so that it is dropped after the model.
    _returns_memory: ReturnsMemory,
}

struct ReturnsMemory;

impl Drop for ReturnsMemory {
    /// rten packs the weights on threads that never end, and an allocator may keep freed memory for
    /// the thread that took it.
    fn drop(&mut self) {
        rten::thread_pool().run(|| rayon_core::broadcast(|_| return_free_memory()));
        return_free_memory();
    }
}

impl Encoder {
    pub(super) fn new(weights: Vec<u8>, vocabulary: &[u8]) -> anyhow::Result<Self> {
        let threads = [(); 2].map(|()| Arc::new(ThreadPool::with_num_threads(1)));
        threads[Priority::Background as usize].run(lower_thread_priority);
        // Only those that the model has, so that the code of the others is left out of the binary.
        #[rustfmt::skip]
        let operators = op_registry!(
            Add, Cast, Concat, DequantizeLinear, Div, DynamicQuantizeLinear, Erf, Gather, MatMul,
            MatMulInteger, Mul, Pow, ReduceMean, Reshape, Shape, Slice, Softmax, Sqrt, Sub, Transpose,
            Unsqueeze
        );
        let model = ModelOptions::with_ops(operators).prepack_weights(true).load(weights)?;
        let vocabulary = serde_json::from_slice(vocabulary)?;
        Ok(Self { model, vocabulary, threads, _returns_memory: ReturnsMemory })
    }

    /// The mean of the model's output for each token.
    pub fn encode(&self, text: &str, priority: Priority) -> anyhow::Result<Vector> {
        let tokens = self.vocabulary.encode(text);
        let count = tokens.len();
        let input = |name, values: Vec<i32>| {
            anyhow::Ok((self.model.node_id(name)?, Value::from_shape([1, count], values)?.into()))
        };
        let inputs = vec![
            input("input_ids", tokens)?,
            input("attention_mask", vec![1; count])?,
            input("token_type_ids", vec![0; count])?,
        ];
        let mut options = RunOptions::default();
        options.thread_pool = Some(self.threads[priority as usize].clone());
        let [states] =
            self.model.run_n(inputs, [self.model.node_id("last_hidden_state")?], Some(options))?;
        let ([_, _, width], states) = states.into_shape_vec::<f32, 3>()?;
        let sum = |dimension| states.iter().skip(dimension).step_by(width).sum();
        Ok(Vector::towards(&Vec::from_iter((0..width).map(sum))))
    }

    /// Whether the model has this lower-case word, or its root with an ending.
    pub fn knows(&self, word: &str) -> bool {
        self.vocabulary.spell(word).is_some_and(|pieces| pieces.len() <= 1 + word.len() / 6)
    }
}
