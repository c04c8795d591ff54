//! A sparse mixture of experts (Shazeer et al. 2017), which replaces a Transformer's feed-forward sublayer.
//! Each expert computes only the tokens that are routed to it.

use gistr_autograd::{Function, Parameter, Routing, Tape, Var};

use super::{LayerNorm, Linear, StackConfig};
use crate::{Builder, Result};

pub(crate) struct MixtureOfExperts {
    norm: LayerNorm,
    gate: Parameter,
    noise: Parameter,
    /// The two linear layers of each expert's MLP.
    mlps: Vec<[Linear; 2]>,
    top_k: usize,
    dropout: f32,
}

impl MixtureOfExperts {
    pub fn new(
        builder: &mut Builder<'_>,
        name: &str,
        config: StackConfig,
        [num_experts, top_k]: [usize; 2],
    ) -> Result<Self> {
        let norm = LayerNorm::new(builder, &format!("{name}.norm"), config.width)?;
        // With the gate initialized to 0 only the noise decides the routing, so all experts start with equal
        // load.
        builder.init_range = 0.0;
        let gate = builder.weight(&format!("{name}.gate"), num_experts, config.width)?;
        let noise = builder.weight(&format!("{name}.noise"), num_experts, config.width)?;
        let expert = |index| {
            let input = Linear::fan_in_init(
                builder,
                &format!("{name}.{index}.input"),
                config.width,
                config.ffn_width,
            )?;
            Ok([
                input,
                Linear::fan_in_init(
                    builder,
                    &format!("{name}.{index}.output"),
                    config.ffn_width,
                    config.width,
                )?,
            ])
        };
        Ok(Self {
            norm,
            gate,
            noise,
            mlps: (0..num_experts).map(expert).collect::<Result<_>>()?,
            top_k,
            dropout: config.dropout,
        })
    }

    /// Returns `x` plus the gated sum of its experts' outputs, and the routing.
    pub fn forward(&self, tape: &Tape<'_>, x: &Var) -> (Var, Routing) {
        let normalized = self.norm.forward(tape, x);
        let [logits, noise] = [self.gate, self.noise].map(|weight| tape.linear(&normalized, weight, None));
        let routing = tape.route(&logits, &noise, self.top_k);
        // An assignment sends one token to one expert. Sorting them lets each expert run as one batch.
        let (expert_of, row_of) = (
            |assignment: &u32| routing.experts[*assignment as usize],
            |assignment: &u32| assignment / self.top_k as u32,
        );
        let mut assignments = Vec::from_iter(0..routing.experts.len() as u32);
        assignments.sort_by_key(expert_of);
        let expert_outputs = assignments.chunk_by(|a, b| expert_of(a) == expert_of(b)).map(|group| {
            let [input, output] = &self.mlps[expert_of(&group[0]) as usize];
            let rows = tape.gather(&normalized, &Vec::from_iter(group.iter().map(row_of)));
            output.forward(tape, &tape.apply(Function::Gelu, &input.forward(tape, &rows)))
        });
        let weighted = tape.scale_rows(
            &tape.concat_rows(&Vec::from_iter(expert_outputs)),
            &tape.gather(&routing.gates, &assignments),
        );
        let means = tape.segment_mean(&weighted, &Vec::from_iter(assignments.iter().map(row_of)), x.rows);
        (tape.add(x, &tape.dropout(&tape.scale(&means, self.top_k as f32), self.dropout)), routing)
    }
}
