using System;
using System.Linq;

namespace Worldmesh
{
    /// <summary>
    /// What has come of the open world's map, and of that of the latest other space. They outlast a connection, so that
    /// no wall vanishes while the next gateway sends it again.
    /// </summary>
    internal sealed class KnownMaps
    {
        private const uint OpenWorld = 0;

        private readonly EventQueue _events;
        private IMap? _world;
        private IMap? _other;
        private uint _otherSpace;
        /// <summary>Those that came on an earlier connection.</summary>
        private (IMap? World, IMap? Other) _earlier;

        public KnownMaps(EventQueue events) => _events = events;

        public event Action? Cleared;

        /// <summary>
        /// What came while the schema gave the space another ground, or another size of tile, counts for nothing.
        /// </summary>
        public IMap? Of(uint space, Schema schema)
        {
            var map = space == OpenWorld ? _world : space == _otherSpace ? _other : null;
            var template = schema.SpaceOf(space);
            bool fits = map is TileMap tiles ? tiles.Side == template.TileGrains : template.Ground == Ground.Polygons;
            return fits ? map : null;
        }

        public void ReadTerrain(ByteReader from, Schema schema)
        {
            uint space = from.Uint32();
            var template = schema.SpaceOf(space);
            if (template.Ground != Ground.Tiles) return;
            var tiles = Of(space, schema) as TileMap ?? Keep(space, new TileMap(template.TileGrains));
            _events.MapChanged.Post(new MapChange(space, tiles.ReadChunk(from)));
        }

        public void ReadPolygons(ByteReader from, Schema schema)
        {
            uint space = from.Uint32();
            var polygons = Level.ReadPolygons(from);
            if (schema.SpaceOf(space).Ground != Ground.Polygons || polygons.Count == 0) return;
            if (Of(space, schema) is not Level level || level == _earlier.World || level == _earlier.Other)
            {
                level = Keep(space, new Level());
            }
            foreach (var polygon in polygons) level.Add(polygon);
            var min = new Grains(polygons.Min(polygon => polygon.Min.X), polygons.Min(polygon => polygon.Min.Y));
            var max = new Grains(
                polygons.Max(polygon => polygon.Max.X) + 1, polygons.Max(polygon => polygon.Max.Y) + 1);
            _events.MapChanged.Post(new MapChange(space, new Area(min.InUnits, max.InUnits)));
        }

        /// <summary>
        /// A level is kept only until its polygons come again. A patch may have replaced it meanwhile, by one with fewer.
        /// </summary>
        public void NoteWelcome() => _earlier = (_world, _other);

        public void Clear()
        {
            _world = null;
            _other = null;
            _events.Post(() => Cleared?.Invoke());
        }

        private T Keep<T>(uint space, T map) where T : IMap
        {
            if (space == OpenWorld) _world = map;
            else (_other, _otherSpace) = (map, space);
            return map;
        }
    }
}
