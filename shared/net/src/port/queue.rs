//! What waits for the links' next turn, in one list for them all. Adding to it touches nothing of a link's own.

use crate::LinkId;

/// One link's items, in their order. Each is there until it is taken.
pub type Items<'a, T> = &'a mut [(LinkId, Option<T>)];

pub struct Queue<T>(Vec<(LinkId, Option<T>)>);

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Queue<T> {
    pub fn push(&mut self, id: LinkId, item: T) {
        self.0.push((id, Some(item)));
    }

    /// Gives out each link's items. It must be asked for every id in rising order, since it skips none.
    pub fn by_link<'a>(&'a mut self) -> impl FnMut(LinkId) -> Items<'a, T> {
        self.0.sort_by_cached_key(|&(id, _)| id);
        let mut links = self.0.chunk_by_mut(|a, b| a.0 == b.0).peekable();
        move |id| links.next_if(|items| items[0].0 == id).unwrap_or_default()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
