mod state_spec;

pub use state_spec::StateSpec;
