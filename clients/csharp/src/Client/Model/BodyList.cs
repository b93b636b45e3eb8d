using System.Collections;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>The bodies in view, in no particular order. A <c>foreach</c> over it allocates nothing.</summary>
    public readonly struct BodyList : IReadOnlyList<Body>
    {
        private readonly List<Body> _bodies;

        internal BodyList(List<Body> bodies) => _bodies = bodies;

        public int Count => _bodies.Count;

        public Body this[int index] => _bodies[index];

        public List<Body>.Enumerator GetEnumerator() => _bodies.GetEnumerator();

        IEnumerator<Body> IEnumerable<Body>.GetEnumerator() => GetEnumerator();

        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
    }
}
