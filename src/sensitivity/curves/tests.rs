use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::sensitivity::samples::saltelli;
use crate::workflow::distribution::Distribution;

fn curves(count: usize, instants: usize, value: impl Fn(f64, f64) -> f64) -> Vec<Vec<f64>> {
    let design = saltelli(&[Distribution::Uniform([0.2, 0.8])], count).unwrap();
    let curve = |parameter: f64| (0..instants).map(|k| value(parameter, k as f64 / (instants - 1) as f64)).collect();
    design.iter().map(|group| curve(group[0][0])).collect()
}

#[test]
fn principal_components_are_the_singular_vectors() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut curve = || (1..=70).map(|instant| random.random_range(0.0..1.0) / f64::from(instant).sqrt()).collect();
    let curves: Vec<Vec<f64>> = (0..90).map(|_| curve()).collect();
    let singular = Cloud::new(&curves).residuals.svd(true, false).u.unwrap();
    let model = Model::principal(&curves, 5);
    assert_eq!(model.components(), 5);
    for (component, expected) in model.components.iter().zip(singular.column_iter()) {
        assert!((&component.direction - oriented(expected.into())).amax() < 1e-8);
    }
}

#[test]
fn one_score_follows_a_moving_bump_that_a_principal_component_cannot() {
    let all = curves(1024, 300, |centre, time| (-(time - centre).powi(2) / 0.005).exp());
    let (training, test) = all.split_at(128);
    let pooled_error = |model: Model| {
        (test.iter().map(|curve| model.encode(curve)[0].rms_error.powi(2)).sum::<f64>() / test.len() as f64).sqrt()
    };
    assert!(pooled_error(Model::auto_associative(training, 1, Some(28))) < 0.01);
    assert!(pooled_error(Model::principal(training, 1)) > 0.1);
}

#[test]
fn constant_curves_give_no_component_and_rank_one_curves_one() {
    let constant = curves(40, 20, |_, time| 1e6 * time.sin() + 0.1);
    let rank_one = curves(40, 20, |gain, time| 5.0 + gain * time.sin());
    let two_values = curves(40, 20, |gain, time| if gain < 0.5 { time } else { 0.0 });
    for (curves, expected) in [(Vec::new(), 0), (constant, 0), (rank_one, 1), (two_values, 1)] {
        assert_eq!(Model::principal(&curves, 3).components(), expected);
        assert_eq!(Model::auto_associative(&curves, 3, None).components(), expected);
    }
}

#[test]
fn decoding_the_scores_leaves_the_error_that_encoding_reports() {
    let all = curves(41, 30, |rate, time| (9.0 * rate * time).sin());
    for model in [Model::principal(&all[..40], 2), Model::auto_associative(&all[..40], 2, Some(5))] {
        let steps = model.encode(&all[40]);
        let decoded = model.decode(&[steps[0].score, steps[1].score]);
        let largest = decoded.iter().zip(&all[40]).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(largest > 0.0 && (largest - steps[1].largest_error).abs() < 1e-12);
    }
}

#[test]
fn a_spline_reproduces_a_cubic_and_holds_still_beyond_its_scores() {
    let scores: Vec<f64> = (0..50).map(|index| (f64::from(index) / 10.0).powi(2)).collect();
    let cubic = |score: f64| score.powi(3) - 20.0 * score;
    let (spline, _) = Spline::fit(&scores, &DMatrix::from_fn(1, 50, |_, index| cubic(scores[index])), 9).unwrap();
    for (score, expected) in [(0.3, cubic(0.3)), (17.0, cubic(17.0)), (99.0, cubic(scores[49])), (-1.0, 0.0)] {
        let mut value = DVector::zeros(1);
        spline.add_to(&mut value, score, 1.0);
        assert!((value[0] - expected).abs() < 1e-3, "{score}: {}", value[0]);
    }
}
