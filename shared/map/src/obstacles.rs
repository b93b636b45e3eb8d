//! A level's own triangles, which block lines of sight.

use serde::{Deserialize, Serialize};

use crate::Footing;

#[derive(Default, Serialize, Deserialize)]
pub struct Obstacles {
    pub vertices: Vec<Footing>,
    pub triangles: Vec<[u32; 3]>,
    #[cfg(feature = "files")]
    #[serde(skip)]
    tree: std::sync::OnceLock<Option<parry3d::shape::TriMesh>>,
}

impl std::fmt::Debug for Obstacles {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} triangles", self.triangles.len())
    }
}

#[cfg(feature = "files")]
mod rays {
    use parry3d::bounding_volume::Aabb;
    use parry3d::math::Vector;
    use parry3d::query::{Ray, RayCast};
    use parry3d::shape::TriMesh;
    use worldmesh_base::geometry::Rect;

    use super::{Footing, Obstacles};

    /// Floats are exact only near zero, so all is measured from a point of the level.
    fn vector(origin: Footing, to: Footing) -> Vector {
        let [origin, to] = [origin, to].map(<[i32; 3]>::from);
        Vector::from_array([0, 1, 2].map(|axis| to[axis].saturating_sub(origin[axis]) as f32))
    }

    impl Obstacles {
        pub fn new(vertices: Vec<Footing>, triangles: Vec<[u32; 3]>) -> Self {
            Self { vertices, triangles, ..Self::default() }
        }

        /// The first call takes long, so a node makes it before its first tick.
        pub fn tree(&self) -> Option<&TriMesh> {
            let build = || {
                let vertices = self.vertices.iter().map(|&vertex| vector(self.vertices[0], vertex));
                TriMesh::new(vertices.collect(), self.triangles.clone()).ok()
            };
            self.tree.get_or_init(build).as_ref()
        }

        /// The share of the way after which the line first meets a triangle.
        pub fn first_hit(&self, from: Footing, to: Footing) -> Option<f32> {
            let tree = self.tree()?;
            tree.cast_local_ray(
                &Ray::new(vector(self.vertices[0], from), vector(from, to)),
                1.0,
                true,
            )
        }

        pub fn line_meets_box(
            from: Footing,
            to: Footing,
            (area, [low, high]): (Rect, [i32; 2]),
        ) -> bool {
            let [min, max] = [(area.min, low), (area.max, high)]
                .map(|(point, z)| vector(from, Footing { point, z }));
            Aabb::new(min, max).intersects_local_ray(&Ray::new(Vector::ZERO, vector(from, to)), 1.0)
        }
    }
}
