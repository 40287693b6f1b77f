//! Bodies that may refer to nothing, such as a file for `-backend-config`.

use super::super::syntax::{Access, Body};
use super::super::value::{Outcome, Stop, Value};
use super::{Dialect, Evaluator, Scope};

struct NoNames;

impl<'a> Dialect<'a> for NoNames {
    fn reference(_: &mut Evaluator<'a, Self>, _: &str, _: &[Access], _: usize) -> Outcome<(Value, &'a [Access])> {
        Err(Stop::Unknown)
    }
}

pub fn constants(body: &Body) -> Value {
    Evaluator::new(NoNames).body_as_object(body, &Scope::default())
}
