//! An LSTM over variable-length sequences, without padding.

use gistr_autograd::{Matrix, Parameter, Tape, Var};

use super::Linear;
use crate::{Builder, Result};

pub(crate) struct Lstm {
    /// The input-to-hidden weight. Callers apply it themselves before [`Self::step`].
    pub input: Parameter,
    /// The hidden-to-hidden layer. It holds the only bias, so that an input can be scaled after its
    /// projection.
    recurrent: Linear,
    hidden_size: usize,
}

/// The hidden and cell states, with one row per sequence.
#[derive(Clone)]
pub(crate) struct LstmState {
    pub hidden: Var,
    cell: Var,
}

impl LstmState {
    /// Selects or reorders sequences, as beam search does.
    pub fn gather(&self, tape: &Tape<'_>, rows: &[u32]) -> Self {
        Self { hidden: tape.gather(&self.hidden, rows), cell: tape.gather(&self.cell, rows) }
    }
}

/// The rows to process at each time step, as in PyTorch's `PackedSequence`. Sequences are sorted longest
/// first, so those still active at a step are always a prefix of those active at the step before.
pub(crate) struct PackedSequence {
    /// The indices of the sequences, longest first.
    pub order: Vec<u32>,
    /// The input rows of each time step.
    pub steps: Vec<Vec<u32>>,
    /// For each input row, its index in the concatenation of all steps.
    packed_index: Vec<u32>,
    /// For each sequence, the packed index of its last row.
    last_index: Vec<u32>,
}

impl PackedSequence {
    /// Packs sequences of these lengths, each of which must be at least 1.
    pub fn new(lengths: &[usize]) -> Self {
        let ends: Vec<usize> =
            lengths.iter().scan(0, |end, length| Some(*end + length).inspect(|sum| *end = *sum)).collect();
        let mut order: Vec<usize> = (0..lengths.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(lengths[index]));
        let rows_at = |step: usize| {
            order
                .iter()
                .take_while(|&&index| lengths[index] > step)
                .map(|&index| (ends[index] - lengths[index] + step) as u32)
                .collect()
        };
        let steps: Vec<Vec<u32>> = (0..lengths[order[0]]).map(rows_at).collect();
        let mut packed_index = vec![0; lengths.iter().sum()];
        steps.iter().flatten().zip(0..).for_each(|(&row, position)| packed_index[row as usize] = position);
        let last_index = ends.iter().map(|end| packed_index[end - 1]).collect();
        Self { order: order.into_iter().map(|index| index as u32).collect(), steps, packed_index, last_index }
    }

    /// Concatenates the results of all steps and restores the order of the input rows.
    pub fn unpack(&self, tape: &Tape<'_>, results: &[Var]) -> Var {
        tape.gather(&tape.concat_rows(results), &self.packed_index)
    }
}

impl Lstm {
    pub fn new(builder: &mut Builder<'_>, name: &str, inputs: usize, hidden_size: usize) -> Result<Self> {
        let input = builder.weight(&format!("{name}.input"), 4 * hidden_size, inputs)?;
        let weight = builder.weight(&format!("{name}.recurrent"), 4 * hidden_size, hidden_size)?;
        // The forget gate's bias starts at 1, so that the cell state is kept by default.
        let bias = builder.tensor(&format!("{name}.bias"), [1, 4 * hidden_size], |index, _| {
            f32::from(index / hidden_size == 1)
        })?;
        Ok(Self { input, recurrent: Linear { weight, bias: Some(bias) }, hidden_size })
    }

    pub fn zero_state(&self, rows: usize) -> LstmState {
        LstmState {
            hidden: Matrix::zeros(rows, self.hidden_size).into(),
            cell: Matrix::zeros(rows, self.hidden_size).into(),
        }
    }

    /// Advances the first `projected.rows` sequences of `state` by one step. `projected` is their input,
    /// already multiplied by [`Self::input`].
    pub fn step(&self, tape: &Tape<'_>, projected: &Var, state: &LstmState) -> LstmState {
        let [hidden, cell] = [&state.hidden, &state.cell].map(|part| tape.first_rows(part, projected.rows));
        let (hidden, cell) =
            tape.lstm_cell(&tape.add(projected, &self.recurrent.forward(tape, &hidden)), &cell);
        LstmState { hidden, cell }
    }

    /// Maps `[rows, inputs]` to `[rows, hidden_size]`, and also returns each sequence's final state.
    pub fn forward(
        &self,
        tape: &Tape<'_>,
        x: &Var,
        packed: &PackedSequence,
        initial: &LstmState,
    ) -> (Var, LstmState) {
        let (projected, mut state) = (tape.linear(x, self.input, None), initial.gather(tape, &packed.order));
        let (mut hiddens, mut cells) = (Vec::new(), Vec::new());
        for rows in &packed.steps {
            state = self.step(tape, &tape.gather(&projected, rows), &state);
            hiddens.push(state.hidden.clone());
            cells.push(state.cell.clone());
        }
        let all = LstmState { hidden: tape.concat_rows(&hiddens), cell: tape.concat_rows(&cells) };
        (tape.gather(&all.hidden, &packed.packed_index), all.gather(tape, &packed.last_index))
    }
}
