//! Girard and Gerrer's two experiments on the bouncing ball, through the real FMU. `--nocapture` prints the figures.

use std::ops::Range;

use adioss::internals::campaign::{Campaign, Executor, Settings};
use adioss::internals::sensitivity::Study;
use adioss::internals::sensitivity::curves::{Model, quantile};
use adioss::internals::workflow::Workflow;

use super::number;
use crate::support::Project;

#[track_caller]
#[allow(clippy::print_stdout)]
fn check(figure: &str, value: f64, pass: Range<f64>) {
    println!("{figure}: {value:.3}");
    assert!(pass.contains(&value), "{figure} is {value}, outside {pass:?}");
}

#[test]
fn one_score_describes_a_ball_of_uncertain_restitution() {
    let project = Project::from_shipped("ball.yaml");
    project.edit("w.yaml", "    ball.h0: {uniform: [0.9, 1.1]}\n", "");
    let workflow = Workflow::load(&project.path("w.yaml")).unwrap();
    let at_a: Vec<_> =
        Study::new(&workflow).unwrap().runs(&workflow.scenarios[0]).unwrap().into_iter().step_by(3).collect();
    let campaign = Campaign::open(Settings::new(project.path("store"), Executor::InProcess)).unwrap();
    let outcomes = campaign.run(&at_a).unwrap();
    let curves: Vec<Vec<f64>> =
        outcomes.iter().map(|run| run.table().unwrap().numbers("ball.h").unwrap().into()).collect();
    let (training, test) = curves.split_at(128);
    assert_eq!(test.len(), 896);

    let model = Model::auto_associative(training, 1, Some(28));
    let share = |holds: fn(f64, f64) -> bool| {
        let reconstructed = |curve: &Vec<f64>| model.decode(&[model.encode(curve)[0].score]);
        let good = test
            .iter()
            .filter(|curve| curve.iter().zip(reconstructed(curve)).all(|(&h, fit)| holds(h, (fit - h).abs())));
        good.count() as f64 / test.len() as f64
    };
    check(
        "share with a relative error under 10 %",
        share(|height, error| height < 0.1 || error < 0.1 * height),
        0.9..1.1,
    );
    check("share with an error under 0.037 m", share(|_, error| error < 0.037), 0.99..1.1);

    let median_max_error = |model: &Model| {
        let mut errors: Vec<f64> = test.iter().map(|curve| model.encode(curve).last().unwrap().largest_error).collect();
        errors.sort_by(f64::total_cmp);
        quantile(&errors, 0.5)
    };
    let pca = median_max_error(&Model::principal(training, 10));
    check("median max error over PCA-10's", median_max_error(&model) / pca, 0.0..0.6);
    let automatic = Model::auto_associative(training, 1, None);
    check("the same with automatic splines", median_max_error(&automatic) / pca, 0.0..0.3);
}

#[test]
fn two_scores_tell_restitution_from_height() {
    let project = Project::from_shipped("ball.yaml");
    for splines in ["", "\n  splines: 28"] {
        project.edit("w.yaml", "samples: 1024", &format!("samples: 1024{splines}"));
        let report = project.adioss("sensitivity w.yaml --json").exits(0).json();
        let at = |path: &str| number(&report, &format!("/outputs/0/{path}"));
        let around = |value: f64| value - 0.015..value + 0.015;
        check("curve, S(e)", at("first/ball.e"), around(0.756));
        check("curve, S(h0)", at("first/ball.h0"), around(0.115));
        check("curve, T(e)", at("total/ball.e"), around(0.885));
        check("curve, T(h0)", at("total/ball.h0"), around(0.244));

        let rmse = at("reconstruction/1/median_rmse");
        check("median RMSE over PCA-2's", rmse / at("pca/reconstruction/1/median_rmse"), 0.0..0.4);
        check("median RMSE over PCA-5's", rmse / at("pca/reconstruction/4/median_rmse"), 0.0..0.75);

        let [[e1, h1], [e2, h2]] =
            [0, 1].map(|score| ["e", "h0"].map(|name| at(&format!("components/{score}/first/ball.{name}"))));
        check("score 1, S(e)", e1, 0.89..0.97);
        check("score 1, interaction", 1.0 - e1 - h1, -0.04..0.04);
        check("score 2, S(h0)", h2, 0.7..0.9);
        check("score 2, S(e)", e2, 0.04..0.17);
        check("score 2, interaction", 1.0 - e2 - h2, 0.03..0.21);
    }
}
