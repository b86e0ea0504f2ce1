//! A list whose clone shares its contents, so that a long computation holds no lock.
//!
//! A change copies at most the one chunk that it touches, and growing never moves the rest.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

const CHUNK: usize = 1_024;

#[derive(Clone, Serialize, Deserialize)]
pub struct Chunked<T>(Vec<Arc<Vec<T>>>);

impl<T> Default for Chunked<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Chunked<T> {
    pub fn len(&self) -> u32 {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * CHUNK + last.len()) as u32
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of the first item that `is_before` is false for. It must be false for all after that.
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> u32 {
        let whole = self.0.partition_point(|chunk| chunk.last().is_some_and(&is_before));
        self.0.get(whole).map_or(self.len(), |chunk| (whole * CHUNK + chunk.partition_point(&is_before)) as u32)
    }

    /// Returns the item's number.
    pub fn push(&mut self, item: T) -> u32 {
        let number = self.len();
        match self.0.last_mut().filter(|last| last.len() < CHUNK) {
            Some(last) => {
                let last = Arc::make_mut(last);
                last.reserve_exact(CHUNK - last.len());
                last.push(item);
            }
            None => self.0.push(Arc::new(vec![item])),
        }
        number
    }

    pub fn get(&self, number: u32) -> Option<&T> {
        self.0.get(number as usize / CHUNK)?.get(number as usize % CHUNK)
    }

    pub fn get_mut(&mut self, number: u32) -> Option<&mut T> {
        Arc::make_mut(self.0.get_mut(number as usize / CHUNK)?).get_mut(number as usize % CHUNK)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.0.iter().flat_map(|chunk| chunk.iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_keeps_its_contents_and_shares_the_untouched_chunks() {
        let mut list = Chunked::default();
        (0..2_500).for_each(|number| assert_eq!(list.push(number), number));
        let frozen = list.clone();
        *list.get_mut(1_024).unwrap() = 7;
        list.push(2_500);
        assert!(frozen.iter().copied().eq(0..2_500));
        assert_eq!((list.get(1_024), list.len(), list.get(2_501)), (Some(&7), 2_501, None));
        assert_eq!(
            [0, 1_024, 2_499, 9_999].map(|least| frozen.partition_point(|item| *item < least)),
            [0, 1_024, 2_499, 2_500]
        );
        assert!(Arc::ptr_eq(&list.0[0], &frozen.0[0]));
    }
}
