//! The one keyed digest. It stands in for a hidden value, which is compared and never held.

use std::sync::OnceLock;

use aws_lc_rs::hmac::{self, HMAC_SHA256, Key};
use aws_lc_rs::rand::SystemRandom;
use serde::{Deserialize, Serialize};
use serde_json::Value;

static KEY: OnceLock<Key> = OnceLock::new();
const MARK: &str = "\u{1}digest ";

/// A process keeps the first key that it uses. Without this call that key is random.
pub fn use_key(secret: &str) {
    KEY.get_or_init(|| Key::new(HMAC_SHA256, secret.as_bytes()));
}

fn sign(text: &str) -> hmac::Tag {
    let random = || Key::generate(HMAC_SHA256, &SystemRandom::new()).expect("the system has random numbers");
    hmac::sign(KEY.get_or_init(random), text.as_bytes())
}

pub fn keyed(text: &str) -> String {
    hex::encode(&sign(text).as_ref()[..12])
}

/// What a value is compared by.
pub struct Spellings {
    /// Shared by the values that certainly mean the same.
    pub sure: String,
    /// Shared by those that may.
    pub loose: String,
}

/// A value's spellings under the key.
pub struct Digest(pub Spellings);

impl Digest {
    pub fn new(Spellings { sure, loose }: Spellings) -> Self {
        Self(Spellings { sure: keyed(&sure), loose: keyed(&loose) })
    }

    /// The digest that `value` is, if it is one.
    pub fn of(value: &Value) -> Option<Self> {
        let (sure, loose) = value.as_str()?.strip_prefix(MARK)?.split_once(' ')?;
        Some(Self(Spellings { sure: sure.to_owned(), loose: loose.to_owned() }))
    }
}

impl From<Digest> for Value {
    fn from(Digest(Spellings { sure, loose }): Digest) -> Self {
        format!("{MARK}{sure} {loose}").into()
    }
}

/// What the database keeps of a hidden value: four bytes that name the key, then two of the value's digest.
/// Two bytes show that the value has changed, and give little away if the key gets out too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seal(u64);

impl Seal {
    /// This seal's key is one that nobody has.
    pub const LOST: Self = Self(0);

    pub fn of(text: &str) -> Self {
        let (key, value) = (sign("\0the key's name"), sign(text));
        let bytes = key.as_ref()[..4].iter().chain(&value.as_ref()[..2]);
        Self(bytes.fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// Seals under different keys cannot be compared, so they show no change.
    pub fn differs_from(self, other: Self) -> bool {
        self.0 >> 16 == other.0 >> 16 && self != other
    }
}
