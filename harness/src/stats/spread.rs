//! How much a weighted sum of tests' means would vary between runs, as far as the rounds of one run show that.

use super::{RoundLog, Series};

/// A test borrows the variance of others only if there are this many.
pub(super) const LEAST_TESTS: usize = 8;
/// Keeps ratios and logarithms of variances defined where there is no noise at all.
pub(super) const LEAST_NOISE: f64 = 1e-18;

#[derive(Clone, Copy, Debug)]
pub(super) struct Spread {
    /// The variance of the mean.
    pub variance: f64,
    /// The degrees of freedom of that variance.
    pub freedom: f64,
}

impl Spread {
    /// That of the sum of `terms`, each of which has several rounds.
    pub fn of(terms: &[Term]) -> Self {
        if terms.is_empty() {
            return Self { variance: 0.0, freedom: 1.0 };
        }
        let rounds = RoundIndex::of(terms);
        let seen = variance_of_residuals(terms, &rounds);
        if terms.iter().all(|term| term.series.len() == rounds.count()) {
            return Self { variance: seen, freedom: rounds.count() as f64 - 1.0 };
        }
        // A process can be lucky or unlucky in all of its tests. That is why their residuals add up to more than those of
        // independent tests would.
        let of_term = |it: &Term| it.weight.powi(2) * variance_between_rounds(it.series) / it.series.len() as f64;
        let seen_luck = (seen - terms.iter().map(of_term).sum::<f64>()).max(0.0);
        // In a difference, each side has processes of its own.
        let (head, base): (Vec<Term>, Vec<Term>) = terms.iter().partition(|term| term.weight > 0.0);
        let hidden_luck = seen_luck * hidden_per_seen_luck(&head, &rounds).max(hidden_per_seen_luck(&base, &rounds));
        Self { variance: seen + hidden_luck, freedom: freedom(terms, &rounds, seen_luck / seen.max(LEAST_NOISE)) }
    }
}

pub(super) fn average(series: &Series) -> f64 {
    series.iter().map(|it| it.log.0).sum::<f64>() / series.len() as f64
}

pub(crate) fn variance_between_rounds(series: &Series) -> f64 {
    let mean = average(series);
    series.iter().map(|it| (it.log.0 - mean).powi(2)).sum::<f64>() / (series.len() as f64 - 1.0)
}

/// The mean variance between rounds of those `tests` that have several, if there are enough to take it as known.
pub(crate) fn pooled_variance<'a>(tests: impl IntoIterator<Item = &'a Series>) -> Option<f64> {
    let variances: Vec<f64> =
        tests.into_iter().filter(|series| series.len() > 1).map(variance_between_rounds).collect();
    (variances.len() >= LEAST_TESTS).then(|| variances.iter().sum::<f64>() / variances.len() as f64)
}

/// One test's part in a weighted sum.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub weight: f64,
    pub series: &'a Series,
}

impl Term<'_> {
    /// The factor on its residuals that makes the sum of their squares the variance of its part.
    fn scale(&self) -> f64 {
        let n = self.series.len() as f64;
        self.weight / (n * (n - 1.0)).sqrt()
    }
}

/// The tests, with equal weights that add up to `total`.
pub(super) fn weighted<'a>(tests: impl IntoIterator<Item = &'a Series>, total: f64) -> Vec<Term<'a>> {
    let tests: Vec<_> = tests.into_iter().collect();
    tests.iter().map(|&series| Term { weight: total / tests.len() as f64, series }).collect()
}

/// The rounds that any of some tests has, in order, so that each has a place in a vector or a matrix.
struct RoundIndex(Vec<u32>);

impl RoundIndex {
    fn of(terms: &[Term]) -> Self {
        let mut rounds: Vec<u32> = terms.iter().flat_map(|term| term.series).map(|it| it.round).collect();
        rounds.sort_unstable();
        rounds.dedup();
        Self(rounds)
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    fn place(&self, round: u32) -> usize {
        self.0.partition_point(|&other| other < round)
    }
}

/// A test that skips rounds takes some of its processes' luck into its own mean, where no residual shows it. A JIT's
/// residuals show about 60%.
///
/// The three sums are what a luck of variance 1 adds to each of three variances, so this is the method of moments.
fn hidden_per_seen_luck(terms: &[Term], rounds: &RoundIndex) -> f64 {
    let mut weights_of_rounds = vec![0.0; rounds.count()];
    for &Term { weight, series } in terms {
        series.iter().for_each(|it| weights_of_rounds[rounds.place(it.round)] += weight / series.len() as f64);
    }
    let in_truth: f64 = weights_of_rounds.iter().map(|weight| weight * weight).sum();
    let in_residuals = centring(terms, rounds, Term::scale).iter().flatten().map(|it| it * it).sum::<f64>();
    let if_independent: f64 = terms.iter().map(|term| term.weight.powi(2) / term.series.len() as f64).sum();
    // Tests that share no round show nothing of the luck, and hide nothing.
    let excess = in_residuals - if_independent;
    if excess > 1e-9 * in_truth { (in_truth - in_residuals) / excess } else { 0.0 }
}

/// The variance that the residuals show. All tests of a round share its processes, so their residuals are added up
/// before they are squared. For a single test this is the usual s² / n.
fn variance_of_residuals(terms: &[Term], rounds: &RoundIndex) -> f64 {
    let mut residuals = vec![0.0; rounds.count()];
    for term in terms {
        let mean = average(term.series);
        for &RoundLog { round, log, .. } in term.series {
            residuals[rounds.place(round)] += term.scale() * (log.0 - mean);
        }
    }
    residuals.iter().map(|residual| residual * residual).sum()
}

/// The degrees of freedom of [`variance_of_residuals`] where tests skip rounds, if this share of it is the processes' luck.
/// They are fewer than the rounds less one.
///
/// That variance is a sum of squares of the rounds' residuals. With C their covariance, it has the mean tr(C) and the
/// variance 2 tr(C²). The scaled chi-square with the same two moments has tr(C)² / tr(C²) degrees of freedom:
/// Satterthwaite (1946), "An approximate distribution of estimates of variance components".
fn freedom(terms: &[Term], rounds: &RoundIndex, share_of_luck: f64) -> f64 {
    /// With more rounds, the freedom hardly matters to Student's t, and squaring a matrix takes long.
    const MOST_ROUNDS_TO_SQUARE: usize = 40;
    // A test's own noise, with the variance σ², adds its centring times σ² and the square of its scale.
    let noise = noise_by_round_count(terms, rounds.count());
    let of_tests = centring(terms, rounds, |term| noise[term.series.len()] * term.scale().powi(2));
    // The luck of the rounds reaches the residuals through a symmetric matrix, and so adds its square.
    let of_luck = match rounds.count() <= MOST_ROUNDS_TO_SQUARE {
        true => square(&centring(terms, rounds, |term| term.scale().abs())),
        false => of_tests.clone(),
    };

    // Each part is scaled to its share of the trace, so tr(C) is 1. C is symmetric, so tr(C²) is the sum of its squares.
    let (factor_of_tests, factor_of_luck) = ((1.0 - share_of_luck) / trace(&of_tests), share_of_luck / trace(&of_luck));
    let entries = of_tests.iter().flatten().zip(of_luck.iter().flatten());
    1.0 / entries.map(|(own, luck)| (factor_of_tests * own + factor_of_luck * luck).powi(2)).sum::<f64>()
}

/// The sum of the tests' centring matrices, each times its `factor`. That of a test with n rounds is I − 1/n among those.
fn centring<'a>(terms: &[Term<'a>], rounds: &RoundIndex, factor: impl Fn(&Term<'a>) -> f64) -> Vec<Vec<f64>> {
    let mut matrix = vec![vec![0.0; rounds.count()]; rounds.count()];
    for term in terms {
        let places: Vec<usize> = term.series.iter().map(|it| rounds.place(it.round)).collect();
        let factor = factor(term);
        for &row in &places {
            matrix[row][row] += factor;
            for &column in &places {
                matrix[row][column] -= factor / places.len() as f64;
            }
        }
    }
    matrix
}

/// The product of a symmetric matrix with itself.
fn square(matrix: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let product = |row: &[f64], column: &[f64]| row.iter().zip(column).map(|(a, b)| a * b).sum();
    matrix.iter().map(|row| matrix.iter().map(|column| product(row, column)).collect()).collect()
}

fn trace(matrix: &[Vec<f64>]) -> f64 {
    matrix.iter().enumerate().map(|(place, row)| row[place]).sum()
}

/// For each number of rounds, the mean variance of the tests that have that many. A test's own two or three rounds
/// say too little of its variance, and tests with as many rounds are about as long, and so about as noisy.
fn noise_by_round_count(terms: &[Term], most_rounds: usize) -> Vec<f64> {
    let mut sums = vec![0.0; most_rounds + 1];
    let mut tests = vec![0.0; most_rounds + 1];
    for &Term { series, .. } in terms {
        sums[series.len()] += variance_between_rounds(series);
        tests[series.len()] += 1.0;
    }
    sums.iter().zip(&tests).map(|(sum, tests): (&f64, &f64)| (sum / tests).max(LEAST_NOISE)).collect()
}
