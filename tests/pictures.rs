//! What the pictures and the HTML report show, read back from their markup and their pixels.

#[allow(dead_code, reason = "each test file uses a part of it")]
mod common;

use common::run_in;
use quick_xml::events::Event;
use quick_xml::{Reader, escape::unescape};
use unspiral::analysis::{Map, Problem, Run, Scheme, analyze, map, simulate};
use unspiral::gpu::Device;
use unspiral::report::{
    Verification, analysis_picture, map_picture, simulation_picture, verification_html,
};
use unspiral::suite::{Group, Options, Outcome, Status};
use unspiral::{Complex64, Error, Order};

type Point = [f64; 2];

/// The strokes and the marks of each group of this class.
fn groups(svg: &str, class: &str) -> Vec<Vec<Point>> {
    let attribute = |tag: &str, name: &str| {
        Some(tag.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0.to_owned())
    };
    let points = |tag: &str| {
        let text = attribute(tag, "d")
            .or_else(|| Some(format!("{} {}", attribute(tag, "cx")?, attribute(tag, "cy")?)));
        let numbers = text.unwrap_or_default().replace(['M', 'L'], " ");
        let numbers: Vec<f64> = numbers.split_whitespace().map(|x| x.parse().unwrap()).collect();
        numbers.as_chunks().0.to_vec()
    };
    let opening = format!("<g class=\"{class}\">");
    let group =
        |rest: &str| rest.split_once("</g>").unwrap().0.split('<').flat_map(points).collect();
    svg.split(&opening).skip(1).map(group).collect()
}

/// The points of the first group of this class, where the box round the first frame has `ranges`.
fn drawn(svg: &str, class: &str, ranges: [[f64; 2]; 2]) -> Vec<Point> {
    let frame = &groups(svg, "frame")[0];
    let end =
        |k: usize, pick: fn(f64, f64) -> f64| frame.iter().map(|at| at[k]).reduce(pick).unwrap();
    let ends = [[end(0, f64::min), end(0, f64::max)], [end(1, f64::max), end(1, f64::min)]];
    let value = |at: &Point, k: usize| {
        let share = (at[k] - ends[k][0]) / (ends[k][1] - ends[k][0]);
        ranges[k][0] + share * (ranges[k][1] - ranges[k][0])
    };
    groups(svg, class)[0].iter().map(|at| [value(at, 0), value(at, 1)]).collect()
}

/// Each piece of text. The SVG must be well formed, and hold no number that is not finite.
fn texts(svg: &str) -> Vec<String> {
    assert!(!svg.contains("NaN") && !svg.contains("inf"));
    let (mut reader, mut found) = (Reader::from_str(svg), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) if tag.name().as_ref() == b"text" => {
                let raw = reader.read_text(tag.name()).unwrap();
                found.push(unescape(&raw.decode().unwrap()).unwrap().into_owned());
            }
            Event::Eof => return found,
            _ => {}
        }
    }
}

fn says(svg: &str, wanted: &str) -> bool {
    texts(svg).iter().any(|text| text.contains(wanted))
}

fn mapped(game: &Problem, rule: &str, x: &str, y: &str) -> Map {
    let axes = [x.parse().unwrap(), y.parse().unwrap()];
    map(game, &[rule.parse().unwrap()], &Order::Simultaneous, None, axes, &|_| {}).unwrap()
}

fn svg(map: &Map) -> String {
    map_picture(map).unwrap().svg()
}

fn spectrum(values: &[Complex64]) -> Problem {
    Problem::from_spectrum(values.to_vec()).unwrap()
}

fn scheme(spec: &str) -> Scheme {
    Scheme::new([spec.parse().unwrap()], Order::Simultaneous)
}

/// Whether `holds` changes within `reach` of `at`.
fn changes_near([x, y]: Point, reach: f64, holds: impl Fn(Point) -> bool) -> bool {
    let around = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
    let sides = around.map(|[dx, dy]| holds([x + dx * reach, y + dy * reach]));
    sides.contains(&true) && sides.contains(&false)
}

#[test]
fn the_boundary_of_heavy_ball_is_the_ellipse_of_r1_whichever_way_the_axes_run() {
    let game = spectrum(&[Complex64::new(1.0, 1.0)]);
    let ranges = [[0.1, 2.1], [-0.9, 0.9]];
    let r1 = |[lr, beta]: Point| (lr / (1.0 + beta) - 1.0).hypot(lr / (1.0 - beta)) < 1.0;
    for (x, y) in [("lr=0.1:2.1:201", "beta=-0.9:0.9:181"), ("lr=2.1:0.1:201", "beta=0.9:-0.9:181")]
    {
        let found = mapped(&game, "momentum", x, y);
        let picture = svg(&found);
        // The boundary is within one step of the grid, 0.01.
        let boundary = drawn(&picture, "boundary", ranges);
        assert!(boundary.len() > 1000 && boundary.iter().all(|&at| changes_near(at, 0.01, r1)));
        assert!(!boundary.iter().all(|&[lr, beta]| changes_near([lr, -beta], 0.01, r1)));

        let star = drawn(&picture, "best", ranges);
        for (k, key) in ["lr", "beta"].into_iter().enumerate() {
            let centre = star[..10].iter().map(|at| at[k]).sum::<f64>() / 10.0;
            assert!((centre - found.best.specs[0].get(key).unwrap().re).abs() < 0.005);
        }
    }
}

#[test]
fn a_complex_key_gets_the_same_region_r4_on_polar_and_on_equal_axes() {
    let r4 = |[b, im]: Point| {
        let m = b * b + im * im;
        let g = 1.0 - b + 2.0 * b * b - 3.0 * m + b * m;
        let limit = -g * (1.0 - m).powi(2) * (1.0 + 2.0 * b + m) / ((1.0 + b) * (b + m).powi(2));
        m < 1.0 && 0.01 < limit
    };
    let (angle, modulus) = ("beta.arg=-pi:pi:721", "beta.abs=0:1:201");
    let parts = ("beta.re=-1:1:401", "beta.im=-1:1:401");
    for (x, y) in [(angle, modulus), (modulus, "beta.arg=2pi:0:721"), parts] {
        let picture = svg(&mapped(&"bilinear".parse().unwrap(), "complex-momentum:lr=0.1", x, y));
        // Further left the region thins to less than the reach.
        let mut boundary = drawn(&picture, "boundary", [[-1.0, 1.0]; 2]);
        boundary.retain(|at| at[0] > -0.8);
        assert!(boundary.len() > 1000, "{x}");
        assert!(boundary.iter().all(|&at| changes_near(at, 0.01, r4)), "{x}");
        assert_eq!(
            (says(&picture, "π/2"), says(&picture, "unit circle")),
            (x != parts.0, x == parts.0)
        );
    }
}

#[test]
fn radii_near_one_are_plainly_coloured_and_neutral_ones_draw_no_boundary() {
    let mut found = mapped(&spectrum(&[1.0.into()]), "momentum", "lr=0:1:40", "beta=0:0.5:40");
    let mut show = |radius: &dyn Fn(usize) -> f64| {
        found.radii = (0..1600).map(radius).collect();
        map_picture(&found).unwrap()
    };
    let noise = show(&|k| 1.0 + Map::NEUTRAL * 0.9 * (k as f64).sin()).svg();
    assert_eq!(groups(&noise, "boundary"), [Vec::<Point>::new()]);

    for beyond in [1.0001, f64::INFINITY] {
        let picture = show(&|k| if k % 40 < 20 { 0.9999 } else { beyond });
        let markup = picture.svg();
        let boundary = drawn(&markup, "boundary", [[0.0, 39.0]; 2]);
        // It lies between the two columns, to within a unit of the picture.
        assert!(!boundary.is_empty() && boundary.iter().all(|at| (18.9..=20.1).contains(&at[0])));
        assert!(says(&markup, "spectral radius"));
        let pixels = image::load_from_memory(&picture.png().unwrap()).unwrap().into_rgb8();
        let [left, right] = [400, 1000].map(|x| pixels.get_pixel(x, 500).0.map(i32::from));
        assert!(left[2] - left[0] > 30 && right[0] - right[2] > 30, "{left:?} {right:?}");
    }
    found.radii.pop();
    assert!(matches!(map_picture(&found), Err(Error::Input(_))));
}

#[test]
fn a_map_of_one_row_one_point_or_millions_is_drawn() {
    let game = spectrum(&[1.0.into()]);
    let row = svg(&mapped(&game, "momentum", "lr=1:3:21", "beta=0:0:1"));
    let boundary = drawn(&row, "boundary", [[1.0, 3.0]; 2]);
    assert!(!boundary.is_empty() && boundary.iter().all(|at| (at[0] - 2.0).abs() < 0.01));
    assert!(says(
        &svg(&mapped(&game, "momentum", "lr=0.5:1:1", "beta=0:1:1")),
        "least radius, 0.5"
    ));
    assert!(svg(&mapped(&game, "momentum", "lr=0:4:1500", "beta=-1:1:1500")).len() < 500_000);
}

#[test]
fn the_limiting_eigenvalue_and_its_root_have_the_rings() {
    let game = spectrum(&[1.0.into(), 4.0.into(), 2.0.into()]);
    let picture = analysis_picture(&analyze(&game, &scheme("sgd:lr=0.75")).unwrap()).svg();
    let (values, rings) = (groups(&picture, "values"), groups(&picture, "limiting"));
    // The eigenvalue 4 is the rightmost, and its root, -2, the leftmost.
    assert!(values[0].len() == 3 && values[0].iter().all(|at| at[0] <= rings[0][0][0]));
    assert!(values[1].contains(&rings[1][0]) && values[1].iter().all(|at| at[0] >= rings[1][0][0]));
    assert!(says(&picture, "diverges (certified): spectral radius 2"));
}

#[test]
fn a_run_is_drawn_however_it_ends_and_adam_gets_no_prediction() {
    let picture = |game: &Problem, spec, steps| {
        let picture = simulation_picture(
            &simulate(game, &scheme(spec), &Run { steps, ..Run::default() }).unwrap(),
        );
        picture.png().unwrap();
        picture.svg()
    };
    let (bilinear, single) = ("bilinear".parse().unwrap(), spectrum(&[1.0.into()]));
    // On this game each step scales the distance by exactly the radius, so the two lines end together.
    let steady = picture(&bilinear, "sgd:lr=0.5", 100);
    let [own, predicted] =
        ["distance", "predicted"].map(|class| *groups(&steady, class)[0].last().unwrap());
    assert!(
        (own[0] - predicted[0]).hypot(own[1] - predicted[1]) <= 7.0,
        "more than a gap of the dash"
    );

    for (game, spec, title) in [
        (&bilinear, "sgd:lr=3", "Blew up"),
        (&bilinear, "sgd:lr=1e308", "Blew up after 1 step"),
        (&single, "sgd:lr=0.9", "Reached the equilibrium"),
        (&single, "sgd:lr=1", "Reached the equilibrium after 1 step"),
        (&single, "sgd:lr=0", "Distance 1 after"),
    ] {
        let drawn = picture(game, spec, 1000);
        assert!(says(&drawn, title) && groups(&drawn, "distance")[0].len() > 1, "{spec}");
    }
    let adam = picture(&bilinear, "adam:lr=0.01", 30_000);
    assert!(groups(&adam, "predicted").is_empty() && says(&adam, "Path, every 4 steps"));
}

#[test]
fn the_extension_chooses_the_format_and_a_wrong_one_is_refused_first() {
    let folder = tempfile::tempdir().unwrap();
    let play = "--optimizer momentum:lr=0.5,beta=-0.5";
    let map = "--x lr=0:1:9 --y beta=-1:1:9 --out";
    for (command, flag) in [("analyze", "--plot"), ("simulate", "--plot"), ("map", map)] {
        let run =
            |game, file| run_in(folder.path(), &format!("{command} {game} {play} {flag} {file}"));
        for (file, start) in [("a.PNG", &b"\x89PNG"[..]), ("a.Svg", b"<svg")] {
            assert_eq!(run("--game dirac-gan", file).exit, 0);
            assert!(std::fs::read(folder.path().join(file)).unwrap().starts_with(start));
            std::fs::remove_file(folder.path().join(file)).unwrap();
        }
        for (file, cause) in [("a.jpg", ".svg"), ("png", ".svg"), ("missing/a.png", "folder")] {
            let ran = run("--jacobian absent.npy", file);
            assert!(
                ran.exit == 2 && ran.err.contains(file) && ran.err.contains(cause),
                "{}",
                ran.err
            );
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_figures_show_the_known_verdicts_and_rates() {
    let folder = tempfile::tempdir().unwrap();
    let listed = run_in(folder.path(), "figures --out new/figures --json").json();
    assert_eq!(listed["figures"].as_array().unwrap().len(), 7);
    let figure = |name: &str| {
        let stem = folder.path().join("new/figures").join(name);
        assert!(image::open(stem.with_extension("png")).unwrap().width() > 1000);
        std::fs::read_to_string(stem.with_extension("svg")).unwrap()
    };
    let mut signs = texts(&figure("bilinear-table"));
    signs.retain(|text| text.starts_with(['✓', '✗']));
    let verdicts: Vec<_> = signs.iter().step_by(2).collect();
    assert_eq!(verdicts, ["✗ diverges", "✗ diverges", "✗ marginal", "✓ converges", "✓ converges"]);
    for (name, wanted) in [
        ("bilinear-table", "ρ = 0.464"),                  // 2 sqrt(3) - 3
        ("spirals", "diverges, ρ = 1.044"),               // sqrt(1 + 0.3^2)
        ("eigenvalues", "45°: radius 0.707 at η = 0.71"), // the sine and the cosine
        ("weights", "β = 0.9 at π/8"),
        ("dirac-gan", "ρ = 0.9857"),
        ("complex-beta", "stability boundary"),
        ("comparison", "Extragradient"),
    ] {
        assert!(says(&figure(name), wanted), "{name}");
    }
}

const HOSTILE: &str = "</td><script>alert(\"&amp;\")</script><img src=x>";

fn report(statuses: &[Status]) -> Verification {
    let device = Device { name: HOSTILE.into(), driver: HOSTILE.into(), ..Device::cpu() };
    let mut report = Verification::new(&Options::default(), device);
    report.checks.extend(statuses.iter().map(|&status| Outcome {
        id: HOSTILE.into(),
        group: Group::Kernels,
        status,
        claim: None,
        message: HOSTILE.into(),
        element_steps: None,
        worst_share: Some(0.25),
        details: vec![HOSTILE.into()],
        adapter: None,
        streamed: None,
        replay: None,
        seconds: 0.0,
    }));
    report
}

#[test]
fn text_in_the_page_and_in_a_picture_stays_text() {
    let page = verification_html(
        &report(&[Status::Failed]),
        Some(HOSTILE),
        &Err(Error::Input(HOSTILE.into())),
    );
    assert!(!page.contains("<script") && !page.contains("<img"));
    // The id thrice, the message twice, and the detail, the name, the driver and the two causes.
    assert_eq!(unescape(&page).unwrap().matches(HOSTILE).count(), 10);

    let mut found = mapped(&spectrum(&[1.0.into()]), "momentum", "lr=0:1:3", "beta=0:1:3");
    found.axes[0].key = format!("{HOSTILE} $x^2$");
    assert!(texts(&svg(&found)).contains(&found.axes[0].key));
}

#[test]
fn only_checks_that_ran_and_held_read_as_a_pass_or_get_a_bar() {
    use Status::{Failed, Inconclusive, Skipped, Tested};
    for (statuses, missing, word) in [
        (&[Tested][..], None, "Passed the selected checks"),
        (&[Tested, Skipped], None, "Incomplete"),
        (&[Tested], Some("no GPU"), "Undecided"),
        (&[Tested, Inconclusive], None, "Undecided"),
        (&[Tested, Skipped, Failed], Some("no GPU"), "Failed"),
        (&[], None, "Nothing was checked"),
    ] {
        let page = verification_html(&report(statuses), missing, &Ok(Vec::new()));
        assert!(page.contains(&format!("<h1>{word}</h1>")), "{word}");
        assert_eq!(page.contains(r#"id="verdict" class="good""#), word.starts_with("Passed"));
        assert_eq!(page.matches(r#"class="bar" width="25.0%""#).count(), statuses.len().min(1));
    }
}

#[test]
fn the_page_is_written_without_the_device_and_its_path_is_checked_first() {
    let folder = tempfile::tempdir().unwrap();
    let refused = run_in(folder.path(), "verify --report missing/page.html");
    assert!(
        refused.exit == 2 && refused.out.is_empty() && refused.err.contains("missing/page.html")
    );

    let ran = run_in(
        folder.path(),
        "verify --device gpu --only proofs/claims,kernels/sgd --report page.html",
    );
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(
        ran.exit == 3
            && page.contains("<h1>Undecided</h1>")
            && page.contains("A skip is not a pass")
    );
    let claim = |id: &str| {
        page.split_once(&format!("<b>{id}</b>")).unwrap().1.split_once("</tr>").unwrap().0
    };
    assert!(claim("N1").contains(">proved<") && claim("N10").contains(">refuted<"));
    assert!(claim("C2").contains(">not run<") && claim("N13").contains("nothing to check"));
    assert!(page.contains("J is the Jacobian"));
    assert_eq!(page.matches("<figure>").count(), 7);
}
