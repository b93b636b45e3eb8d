using UnityEngine;

namespace Worldmesh.Unity
{
    /// <summary>Keeps its object where another body is to be drawn, before other scripts update.</summary>
    [DefaultExecutionOrder(-99)]
    public sealed class BodyView : MonoBehaviour
    {
        private Axes _axes;

        /// <summary>The <see cref="BodySpawner"/> sets it before the object's scripts start.</summary>
        public Body? Body { get; private set; }

        internal void Show(Body body, Axes axes)
        {
            Body = body;
            _axes = axes;
            Update();
        }

        private void Update()
        {
            if (Body == null) return;
            var drawn = Body.Drawn;
            transform.SetPositionAndRotation(_axes.ToUnity(drawn.Position), _axes.ToRotation(drawn.Aim.Yaw));
        }
    }
}
