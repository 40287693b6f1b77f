//! The benchmark that `scripts/bench` runs. It prints figures, and asserts only that the work was done.

mod configuration;
mod cost;
mod findings;
mod fix;
mod history;
mod landing_zone;
mod mix;
mod peer;
mod plans;
mod roots;
mod stage;

use landing_zone::landing_zone;
use stage::Stage;

#[test]
#[ignore = "a benchmark: run scripts/bench"]
fn scale() {
    // About 5,000 resources to a hub.
    let [small, large] = [2, 20].map(|hubs| {
        let stage = Stage::new(landing_zone(263), hubs);
        let cost = stage.scan(1);
        println!("azdrift, {:6} resources: {cost}", stage.resources);
        cost
    });
    let (time, memory) = (large.seconds / small.seconds, large.mebibytes / small.mebibytes);
    println!("ten times the resources take {time:.1} times the time and {memory:.1} times the memory");
}
