"""`rimba watch --webhook` loses nothing, whichever process is killed."""

import base64
from itertools import groupby, islice

import pytest
import sse
from receiver import Receiver
from server import Server, binary, environment
from standardwebhooks import Webhook, WebhookVerificationError

SECRET = f"whsec_{base64.b64encode(b'a secret for the tests only').decode()}"
KILLS = [["watch"], ["server"], ["watch"], ["server", "watch"], ["server"], ["watch"], ["server"]]


def content(message):
    """An event without the fields that say when it was sent."""
    return message["cursor"], message.get("call"), message.get("resolution"), message.get("heartbeat", {}).get("gap")


def test_every_event_arrives_in_order_and_signed_through_kills_and_failed_posts(processes):
    server = Server(processes, RIMBA_ROUND_HORIZON="2m").start()
    with Receiver(fail_every=5) as receiver:

        def start_watch():
            flags = ["--webhook", receiver.url, "--cursor-file", "alerts.cursor", "--after", "0"]
            variables = environment(RIMBA_SERVER=server.url, RIMBA_WEBHOOK_SECRET=SECRET)
            processes.start("watch", [binary(), "watch", *flags], variables)

        def delivered():
            return {post.json["cursor"] for post in receiver.posts if post.accepted}

        def deliver_more():
            goal = len(delivered()) + 6
            processes.until("more deliveries", lambda: len(delivered()) >= goal)

        start_watch()
        for victims in KILLS:
            deliver_more()
            assert "a-secret-path" not in processes.log("watch")
            for name in victims:
                processes.kill(name)
            if "server" in victims:
                server.start()
            if "watch" in victims:
                start_watch()

        # The last event to wait for is one that the last server wrote.
        newest = next(filter(sse.is_event, sse.messages(f"http://{server.http}/v1/calls")))
        processes.until("the newest event", lambda: newest["cursor"] in delivered())
        processes.kill("watch")
    posts = receiver.posts

    # An event may be posted again, but only before any later event is.
    attempts = [list(group) for _, group in groupby(posts, lambda post: post.json["cursor"])]
    ledger = filter(sse.is_event, sse.messages(f"http://{server.http}/v1/calls?after_cursor=0"))
    for event, tries in zip(islice(ledger, len(attempts)), attempts, strict=True):
        assert all(content(post.json) == content(event) for post in tries)
        assert len({post.headers["webhook-id"] for post in tries}) == 1
    # The last kill may have come between a failed post and its retry.
    assert all(any(post.accepted for post in tries) for tries in attempts[:-1])
    assert len({post.headers["webhook-id"] for post in posts}) == len(attempts)
    assert sum(not post.accepted for post in posts) >= len(KILLS)
    assert {"call", "resolution"} <= {field for post in posts for field in post.json}

    for post in posts:
        assert Webhook(SECRET).verify(post.body, post.headers) == post.json
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(posts[0].body, posts[1].headers)


def test_event_keeps_its_id_when_watch_is_killed_between_attempts(processes):
    server = Server(processes).start()
    with Receiver(fail_every=1) as receiver:
        command = [binary(), "watch", "--webhook", receiver.url, "--cursor-file", "alerts.cursor"]
        variables = environment(RIMBA_SERVER=server.url, RIMBA_WEBHOOK_SECRET=SECRET)
        processes.start("watch", command, variables)
        refused = processes.until("a refused post", lambda: receiver.posts)[0]
        processes.kill("watch")
        receiver.fail_every = None
        processes.start("watch", command, variables)
        accepted = processes.until("a delivery", lambda: [post for post in receiver.posts if post.accepted])[0]
    assert content(accepted.json) == content(refused.json)
    assert accepted.headers["webhook-id"] == refused.headers["webhook-id"]
