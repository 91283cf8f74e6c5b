//! Stores a [`Duration`](std::time::Duration) as a whole number of the unit that its key names.

macro_rules! stored_in {
    ($unit:ident, $from:ident, $to:ident) => {
        pub(super) mod $unit {
            use std::time::Duration;

            use serde::{Deserialize, Deserializer, Serializer};

            pub fn serialize<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_u64(time.$to() as u64)
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
                u64::deserialize(deserializer).map(Duration::$from)
            }
        }
    };
}

stored_in!(nanos, from_nanos, as_nanos);
stored_in!(micros, from_micros, as_micros);
stored_in!(seconds, from_secs, as_secs);
