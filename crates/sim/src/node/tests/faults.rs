use rimba_chain::Undecodable;

use super::*;

#[tokio::test]
async fn cut_streams_start_after_the_tip_and_skip_or_repeat_as_told() {
    let node = node(9, Pace::Reader).await;
    let client = client(&node);
    node.faults(|faults| (faults.cut_every, faults.skip_on_reconnect) = (Some((2, Cut::Clean)), 3));
    let mut stream = client.subscribe().await.unwrap();
    assert_eq!(numbers(&mut stream, 2).await, [101, 102]);
    assert_eq!(stream.next(&decoder()).await, Ok(None));

    node.faults(|faults| faults.cut_every = Some((2, Cut::Error)));
    let mut stream = client.subscribe().await.unwrap();
    assert_eq!(numbers(&mut stream, 2).await, [106, 107]);
    assert!(matches!(stream.next(&decoder()).await, Err(Error::Unavailable(_))));

    assert_eq!(numbers(&mut client.subscribe().await.unwrap(), 1).await, [109]);
    node.faults(|faults| *faults = Faults { repeat_on_reconnect: 2, ..Faults::default() });
    assert_eq!(numbers(&mut client.subscribe().await.unwrap(), 2).await, [108, 109]);
}

#[tokio::test]
async fn a_finished_chain_keeps_its_stream_open_for_what_is_pushed() {
    let node = Node::start(Chain::list(Vec::<Block>::new()).unwrap(), Pace::Reader).await.unwrap();
    let mut stream = client(&node).subscribe().await.unwrap();
    for number in [7, 8] {
        node.push(Block::new(number, 0)).unwrap();
        assert_eq!(numbers(&mut stream, 1).await, [number]);
    }
    assert!(node.push(Block::new(8, 0)).is_err());
    node.cut(Cut::Clean);
    assert_eq!(stream.next(&decoder()).await, Ok(None));
}

#[tokio::test]
async fn lagging_pruned_lost_and_stripped_checkpoints_are_served_so() {
    let node = node(9, Pace::Manual).await;
    let (client, decoder) = (client(&node), decoder());
    node.release(u64::MAX);
    node.faults(|faults| {
        (faults.lag, faults.pruned_below, faults.not_found_calls) = (2, 102, 1);
        (faults.lost, faults.stripped) = (Some(103..=103), Some(104..=104));
    });
    let info = client.service_info().await.unwrap();
    assert_eq!((info.height, info.time, info.floor), (107, Some(107_000), 102));
    for number in [102, 101, 103, 108] {
        assert_eq!(client.get_checkpoint(number, &decoder).await, Err(Error::NotFound), "{number}");
    }
    assert_eq!(client.get_checkpoint(104, &decoder).await, Err(Undecodable::NoBalanceChanges.into()));
    assert_eq!(client.get_checkpoint(102, &decoder).await.unwrap().number, 102);
}
