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

        public KnownMaps(EventQueue events) => _events = events;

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
            var level = Of(space, schema) as Level ?? Keep(space, new Level());
            foreach (var polygon in polygons) level.Add(polygon);
            var min = new Grains(polygons.Min(polygon => polygon.Min.X), polygons.Min(polygon => polygon.Min.Y));
            var max = new Grains(
                polygons.Max(polygon => polygon.Max.X) + 1, polygons.Max(polygon => polygon.Max.Y) + 1);
            _events.MapChanged.Post(new MapChange(space, new Area(min.InUnits, max.InUnits)));
        }

        private T Keep<T>(uint space, T map) where T : IMap
        {
            if (space == OpenWorld) _world = map;
            else (_other, _otherSpace) = (map, space);
            return map;
        }
    }
}
