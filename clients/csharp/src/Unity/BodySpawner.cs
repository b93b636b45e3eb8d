using System;
using System.Collections.Generic;
using UnityEngine;

namespace Worldmesh.Unity
{
    [Serializable]
    public sealed class KindPrefab
    {
        [Tooltip("The kind's name in the game, such as player or monster.")]
        public string kind = "";
        public GameObject? prefab;
    }

    /// <summary>
    /// Makes an instance of a prefab for each body in view, and destroys it when the body leaves. Each gets a
    /// <see cref="BodyView"/>.
    /// </summary>
    [RequireComponent(typeof(WorldmeshConnection))]
    public sealed class BodySpawner : MonoBehaviour
    {
        public List<KindPrefab> prefabs = new();
        [Tooltip("For any other kind, such as one that the server has added since. Without it, those are not shown.")]
        public GameObject? otherKinds;

        private readonly Dictionary<Body, BodyView> _views = new();
        private WorldmeshConnection _connection = null!;
        private Client? _client;

        /// <summary>The instance stands in its place, and its view has its body.</summary>
        public event Action<BodyView>? Spawned;

        /// <summary>The instance is about to be destroyed.</summary>
        public event Action<BodyView, LeaveReason>? Despawning;

        /// <summary>Null unless that body is shown.</summary>
        public BodyView? Find(EntityId id) =>
            _client?.FindBody(id) is { } body && _views.TryGetValue(body, out var view) ? view : null;

        private void OnEnable()
        {
            _connection = GetComponent<WorldmeshConnection>();
            _connection.ClientCreated += Attach;
            if (_connection.Client is { State: not ClientState.Closed } client) Attach(client);
        }

        private void OnDisable()
        {
            _connection.ClientCreated -= Attach;
            Detach(null);
        }

        private void Attach(Client client)
        {
            Detach(null);
            _client = client;
            client.Entered += Spawn;
            client.Left += Despawn;
            client.Closed += Detach;
            foreach (var body in client.Bodies) Spawn(body);
        }

        private void Detach(ConnectionException? reason)
        {
            if (_client == null) return;
            _client.Entered -= Spawn;
            _client.Left -= Despawn;
            _client.Closed -= Detach;
            _client = null;
            foreach (var view in _views.Values)
            {
                if (view != null) Destroy(view.gameObject);
            }
            _views.Clear();
        }

        private void Spawn(Body body)
        {
            var prefab = prefabs.Find(entry => entry.kind == body.Kind && entry.prefab != null)?.prefab ?? otherKinds;
            if (prefab == null || _views.ContainsKey(body)) return;
            var instance = Instantiate(prefab);
            if (!instance.TryGetComponent<BodyView>(out var view)) view = instance.AddComponent<BodyView>();
            view.Show(body, _connection.axes);
            instance.SetActive(true);
            _views.Add(body, view);
            Spawned?.Invoke(view);
        }

        private void Despawn(Departure departure)
        {
            // The game may have destroyed the instance itself.
            if (!_views.Remove(departure.Body, out var view) || view == null) return;
            Destroy(view.gameObject);
            Despawning?.Invoke(view, departure.Reason);
        }
    }
}
