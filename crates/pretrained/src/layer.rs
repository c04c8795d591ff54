//! One Transformer layer. The architectures differ only in which of its parts they have.

use gistr_kernels::{
    Activation, Attention, Epilogue, KvCache, Linear, Norm, Result, RotaryEmbedding, Tensor,
};

pub(crate) struct TransformerLayer {
    /// Self-attention. Its input projection produces the queries, keys and values, concatenated.
    pub attention: Sublayer,
    /// Attention over an encoder's output. The sublayer's input projection produces the queries, and the
    /// separate `Linear` produces the keys and values.
    pub cross_attention: Option<(Sublayer, Linear)>,
    pub mlp: Sublayer,
    /// The gate projection of a gated MLP, which computes `activation(gate(x)) * input(x)`. Without a gate,
    /// the MLP computes `activation(input(x))`.
    pub gate: Option<Linear>,
    /// Norms over each head of the queries and of the keys, as in Qwen3.
    pub qk_norm: Option<[Norm; 2]>,
}

/// A residual branch, `x + output(f(input(x)))`. The norm comes before `input` (pre-norm) or after the sum
/// (post-norm).
pub(crate) struct Sublayer {
    /// ModernBERT's first layer has no norm before its attention, because the embeddings end in one.
    pub norm: Option<Norm>,
    pub input: Linear,
    pub output: Linear,
}

/// The settings that the layers of a Transformer share.
pub(crate) struct LayerConfig {
    pub attention: Attention,
    pub activation: Activation,
    pub is_pre_norm: bool,
}

/// Everything besides the hidden states that a layer needs for one forward pass.
pub(crate) struct LayerContext<'a> {
    /// The number of rows in each sequence.
    pub lengths: &'a [usize],
    /// Each sequence's KV cache for this layer, when decoding incrementally.
    pub kv_caches: Option<Vec<&'a mut KvCache>>,
    /// The keys and values of the encoder's output, from [`TransformerLayer::cross_attention_cache`].
    pub encoder_cache: Option<&'a KvCache>,
    pub rotary: Option<&'a RotaryEmbedding>,
    /// The indices of the rows to compute outputs for, and how many of them each sequence has. `None` means
    /// all rows.
    pub output_rows: Option<(&'a [u32], &'a [usize])>,
}

impl LayerConfig {
    fn cross_attention(&self) -> Attention {
        Attention { is_causal: false, bias: None, backend: self.attention.backend.clone(), ..self.attention }
    }
}

impl Sublayer {
    fn normalize(&self, x: &Tensor) -> Result<Tensor> {
        self.norm.as_ref().map_or_else(|| Ok(x.clone()), |norm| norm.forward(x))
    }

    /// Applies the norm in a pre-norm model, and otherwise returns `x` unchanged.
    fn pre_norm(&self, config: &LayerConfig, x: &Tensor) -> Result<Tensor> {
        if config.is_pre_norm { self.normalize(x) } else { Ok(x.clone()) }
    }

    /// Applies the output projection to `hidden` and adds the residual `x`. A post-norm model then applies
    /// the norm.
    fn add_residual(&self, config: &LayerConfig, hidden: &Tensor, x: &Tensor) -> Result<Tensor> {
        let sum = self.output.forward_with(hidden, Epilogue { residual: Some(x), ..Epilogue::default() })?;
        if config.is_pre_norm { Ok(sum) } else { self.normalize(&sum) }
    }
}

impl TransformerLayer {
    /// Maps `[rows, hidden_size]` to `[output rows, hidden_size]`.
    pub fn forward(&self, config: &LayerConfig, x: &Tensor, context: LayerContext<'_>) -> Result<Tensor> {
        let encoder_cache = context.encoder_cache;
        let mut x = self.self_attention(config, x, context)?;
        if let Some(((cross_attention, _), encoder_cache)) = self.cross_attention.as_ref().zip(encoder_cache)
        {
            let queries = cross_attention.input.forward(&cross_attention.pre_norm(config, &x)?)?;
            // The sequences are beams for one input, so they share the encoder's output.
            let attended =
                config.cross_attention().forward_cached(&queries, &[(x.dims()[0], encoder_cache)])?;
            x = cross_attention.add_residual(config, &attended, &x)?;
        }
        let normed = self.mlp.pre_norm(config, &x)?;
        let activation_only = Epilogue { activation: Some(config.activation), ..Epilogue::default() };
        let gate = self.gate.as_ref().map(|gate| gate.forward_with(&normed, activation_only)).transpose()?;
        let epilogue = gate
            .as_ref()
            .map_or(activation_only, |gate| Epilogue { gate: Some(gate), ..Epilogue::default() });
        self.mlp.add_residual(config, &self.mlp.input.forward_with(&normed, epilogue)?, &x)
    }

    fn self_attention(&self, config: &LayerConfig, x: &Tensor, context: LayerContext<'_>) -> Result<Tensor> {
        let attention = &config.attention;
        let (q_dim, kv_dim) =
            (attention.num_heads * attention.head_dim, attention.num_kv_heads * attention.head_dim);
        let qkv = self.attention.input.forward(&self.attention.pre_norm(config, x)?)?;
        let values = qkv.narrow(1, q_dim + kv_dim, kv_dim)?;
        let queries_and_keys = match &self.qk_norm {
            Some([query_norm, key_norm]) => {
                let by_head = |norm: &Norm, start, width| {
                    norm.forward(&qkv.narrow(1, start, width)?.reshape(attention.head_dim)?)?.reshape(width)
                };
                Tensor::cat(&[by_head(query_norm, 0, q_dim)?, by_head(key_norm, q_dim, kv_dim)?], 1)?
            }
            None if context.rotary.is_some() => qkv.narrow(1, 0, q_dim + kv_dim)?,
            None => qkv.clone(),
        };
        let rotated = context
            .rotary
            .map_or_else(|| Ok(queries_and_keys.clone()), |rotary| rotary.apply(&queries_and_keys))?;
        let keys = rotated.narrow(1, q_dim, kv_dim)?;
        let select = |x: &Tensor| match context.output_rows {
            Some((rows, _)) => x.select_rows(rows),
            None => Ok(x.clone()),
        };
        // A position bias takes the queries to be the last positions. An encoder's output rows may be
        // anywhere, so they can be selected only after the attention.
        let needs_all_queries = attention.bias.is_some() && !attention.is_causal;
        let (rotated, query_lengths) = match context.output_rows {
            Some((_, query_lengths)) if !needs_all_queries => (select(&rotated)?, query_lengths),
            _ => (rotated, context.lengths),
        };
        let (queries, query_lengths) = (rotated.narrow(1, 0, q_dim)?, query_lengths.iter().copied());
        let attended = if let Some(mut kv_caches) = context.kv_caches {
            let mut start = 0;
            for (cache, &length) in kv_caches.iter_mut().zip(context.lengths) {
                attention.append_to_cache(
                    cache,
                    &keys.narrow(0, start, length)?,
                    &values.narrow(0, start, length)?,
                )?;
                start += length;
            }
            attention.forward_cached(
                &queries,
                &query_lengths.zip(kv_caches.iter().map(|cache| &**cache)).collect::<Vec<_>>(),
            )?
        } else {
            attention.forward(
                &queries,
                &keys,
                &values,
                &query_lengths.zip(context.lengths.iter().copied()).collect::<Vec<_>>(),
            )?
        };
        let attended = if needs_all_queries { select(&attended)? } else { attended };
        self.attention.add_residual(config, &attended, &select(x)?)
    }

    /// Computes the keys and values of an encoder's output, once for all decoding steps.
    pub fn cross_attention_cache(&self, config: &LayerConfig, encoder_output: &Tensor) -> Result<KvCache> {
        let mut cache = KvCache::default();
        if let Some((_, kv_proj)) = &self.cross_attention {
            let (kv, kv_dim) = (kv_proj.forward(encoder_output)?, kv_proj.out_features() / 2);
            config.cross_attention().append_to_cache(
                &mut cache,
                &kv.narrow(1, 0, kv_dim)?,
                &kv.narrow(1, kv_dim, kv_dim)?,
            )?;
        }
        Ok(cache)
    }
}
