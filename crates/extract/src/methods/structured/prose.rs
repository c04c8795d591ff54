//! The prose among structured text: a repository's documents, and the long strings of JSON.

use gistr_text::{Document, Language, Role};

use super::Tree;
use crate::answers::Depth;
use crate::salience::{Model, Salience};
use crate::select::{Selection, ranking};
use crate::{Context, Granularity, Input, METHODS, Settings, Style, Warning};

/// What `auto` would keep of the sources that are prose, if it had the whole budget.
#[derive(Default)]
pub(super) struct Prose {
    /// The units that are still to be offered, the best last, each with its score and its relevance.
    picks: Vec<(u32, f32, f32)>,
    pub relevance: f32,
    /// Whether their likeliest answer does not fit.
    pub lacks_answer: bool,
    /// The size of the sources, and of what has been kept of them.
    pub bytes: usize,
    kept_bytes: usize,
}

impl Prose {
    pub fn select(
        input: &Input<'_>,
        settings: &Settings<'_>,
        depth: Depth,
        selection: &Selection<'_>,
    ) -> Self {
        let sources = Vec::from_iter(
            (0..input.documents.len()).filter(|&source| input.documents[source].structure().is_none()),
        );
        let documents = Vec::from_iter(sources.iter().map(|&source| input.documents[source]));
        let titles = Vec::from_iter(
            sources.iter().filter_map(|&source| input.context.source_titles.get(source).copied()),
        );
        let caches =
            Vec::from_iter(sources.iter().filter_map(|&source| settings.caches.get(source).copied()));
        let (context, settings) = (
            Context { source_titles: &titles, ..input.context },
            Settings { caches: &caches, preferred: &[], ..*settings },
        );
        let method = &METHODS[usize::from(depth != Depth::Encoder)];
        // The outer selection meets any failure of the tokenizer again, and reports it.
        let extract = Input::new(&documents, input.granularity, context).and_then(|own| {
            crate::select(&own, method, &settings, selection.budget(), Style::default(), &[])
        });
        let mut extract = extract.unwrap_or_default();
        extract.picks.sort_by_key(|pick| std::cmp::Reverse(pick.rank));
        let unit_of = |pick: &crate::Pick| {
            let end = (sources[pick.source] as u32, pick.span.end);
            let unit =
                input.units.partition_point(|unit| (input.sentence_of(unit).source, unit.span.end) < end);
            (unit as u32, pick.score, pick.relevance.unwrap_or(0.0))
        };
        let bytes = documents.iter().map(|document| document.text().len()).sum();
        Self {
            picks: extract.picks.iter().map(unit_of).collect(),
            relevance: extract.relevance.unwrap_or(0.0),
            lacks_answer: extract.warnings.contains(&Warning::AnswerLeftOut),
            bytes,
            kept_bytes: 0,
        }
    }

    /// Writes each pick's probability, given that the whole input has the answer.
    pub fn add_probs(&self, input: &Input<'_>, relevance: f32, probs: &mut [f32]) {
        for &(unit, _, own) in &self.picks {
            probs[input.units[unit as usize].sentence as usize] = own / relevance;
        }
    }

    /// Offers picks until more than `bytes` have been kept.
    pub fn offer_up_to(&mut self, bytes: f32, input: &Input<'_>, selection: &mut Selection<'_>) {
        while let Some((unit, score, _)) = self.picks.pop_if(|_| (self.kept_bytes as f32) < bytes) {
            self.kept_bytes +=
                usize::from(selection.offer(unit, score)) * input.units[unit as usize].span.range().len();
        }
    }
}

/// Deals out the `values` of each long string's sentences anew, by the salience model and not by position.
pub(super) fn weigh_long_strings(input: &Input<'_>, tree: &Tree<'_>, values: &mut [f32]) {
    const MAX_STRINGS: usize = 200;
    let (nodes, document) = (&tree.structure.nodes, input.documents[tree.source]);
    let mut strings = Vec::from_iter((0..nodes.len()).filter(|&node| nodes[node].role == Role::Opens(b'"')));
    strings.sort_by(|&a, &b| nodes[b].prior.total_cmp(&nodes[a].prior));
    for opener in strings.into_iter().take(MAX_STRINGS) {
        let sentences =
            Vec::from_iter(nodes[opener + 1..].iter().take_while(|node| node.role == Role::Plain));
        let texts =
            Vec::from_iter(sentences.iter().map(|node| document.slice(node.span).replace("\\n", " ")));
        let Ok(prose) = Document::from_sentences(&texts, Language::ENGLISH) else { continue };
        let documents = [&prose];
        let Ok(own) = Input::new(&documents, Granularity::Sentence, Context::default()) else { continue };
        for (node, at) in sentences.iter().zip(ranking(&Salience::new(&own, Model::built_in()).best_probs()))
        {
            values[opener + 1 + at as usize] = node.prior;
        }
    }
}
