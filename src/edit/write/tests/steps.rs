use super::super::journal::Journal;
use super::super::recovery::recover_with;
use super::*;
use crate::edit::bytes::hash;
use crate::note::Code;
use crate::os::exchange::aside;

/// A world whose write was killed with just `a.py` written.
fn half_written() -> World {
    let worlds = (0..).map(|steps| Some(World::new()).filter(|world| world.kill_write(steps)).unwrap());
    worlds.into_iter().find(|world| world.tree()["a.py"] == "new a\n").unwrap()
}

#[test]
fn a_kill_at_any_step_of_a_write_and_of_its_recovery_leaves_all_old_or_all_new() {
    let mut ends = Vec::new();
    'writes: for first in 0.. {
        for second in 0.. {
            let world = World::new();
            if !world.kill_write(first) {
                assert_eq!(world.tree(), tree(NEW));
                break 'writes;
            }
            let was_killed_again = kill(second, |step| drop(recover_with(&world.state, &world.project, None, step)));
            let told = world.recover();
            assert!([tree(OLD), tree(NEW)].contains(&world.tree()), "steps {first}, {second}: {:?}", world.tree());
            assert!(!told.contains("remove"), "{told}");
            ends.push(world.tree());
            if !was_killed_again {
                break;
            }
        }
    }
    assert!(ends.contains(&tree(OLD)) && ends.contains(&tree(NEW)));
}

#[test]
fn a_full_disk_at_any_step_leaves_all_old_unless_the_change_is_reported() {
    for (full, lasts) in (0..22).flat_map(|full| [(full, false), (full, true)]) {
        let (world, mut steps) = (World::new(), 0..);
        let mut is_full = || steps.next().is_some_and(|step| step == full || (lasts && step > full));
        let (written, _) =
            world.write(&mut || if is_full() { Err(std::io::ErrorKind::StorageFull.into()) } else { Ok(()) });
        let told = world.recover();
        match written {
            Ok(()) => assert_eq!(world.tree(), tree(NEW)),
            Err(Failure { is_partly_written: true, .. }) => {
                assert!(lasts && [tree(OLD), tree(NEW)].contains(&world.tree()), "step {full}: {told}");
            }
            Err(Failure { why, .. }) => assert_eq!((why.code, world.tree()), (Code::WriteFailed, tree(OLD))),
        }
    }
}

#[test]
fn a_line_that_is_appended_at_every_step_is_in_the_file_afterwards() {
    for first in 0..12 {
        let (world, mut steps, mut lines) = (World::new(), 0.., Vec::new());
        let (written, _) = world.write(&mut || {
            if let Some(step) = steps.next().filter(|step| *step >= first) {
                lines.push(format!("line {step}\n"));
                world.append("z.py", &lines[lines.len() - 1]);
            }
            Ok(())
        });
        let mut expected = tree(if written.is_ok() { NEW } else { OLD });
        let mut actual = world.tree();
        let (text, start) = (actual.remove("z.py").unwrap(), expected.remove("z.py").unwrap());
        assert_eq!(actual, expected, "from step {first}");
        assert!(text.starts_with(&start) && lines.iter().all(|line| text.contains(line)), "from step {first}: {text}");
    }
}

#[test]
fn edits_of_a_written_and_an_unwritten_file_are_told_as_partly_written() {
    let (world, mut is_done) = (World::new(), false);
    let (written, remarks) = world.write(&mut || {
        if world.tree()["lib/b.py"] == "new b\n" && !std::mem::replace(&mut is_done, true) {
            ["a.py", "z.py"].iter().for_each(|name| world.append(name, "mine\n"));
        }
        Ok(())
    });
    assert!(written.unwrap_err().is_partly_written);
    assert!(remarks[0].message.contains("Changed by others: a.py, z.py."), "{remarks:?}");
    assert_eq!(
        world.tree(),
        tree([("a.py", "new a\nmine\n"), ("lib/b.py", "new b\n"), OLD[2], ("z.py", "old z\nmine\n")])
    );
}

#[test]
fn a_write_to_an_old_file_after_the_end_is_kept_and_told() {
    let world = World::new();
    world.write(&mut || Ok(())).0.unwrap();
    append(&Journal::all(&world.state)[0].folder().join("0"), "late\n");
    assert!(world.recover().contains("Another program edited a.py"));
    assert_eq!(tree_at(&world.state.join("kept")).into_values().collect::<Vec<_>>(), ["old a\nlate\n"]);
}

#[test]
fn the_journal_of_a_write_that_is_over_goes_with_a_later_command_anywhere() {
    let world = World::new();
    world.write(&mut || Ok(())).0.unwrap();
    age(&Journal::all(&world.state)[0].folder().join("record.json"));
    recover(&world.state, &world.state);
    assert!(Journal::all(&world.state).is_empty());
}

fn age(path: &Path) {
    fs::File::options().write(true).open(path).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
}

#[test]
fn a_notice_ends_when_the_tree_is_whole_or_its_folder_is_removed_or_it_is_old() {
    let ends: [fn(&World); 3] = [
        |world| fs::write(world.project.join("a.py"), "old a\n").unwrap(),
        |world| fs::remove_dir_all(world.state.join("kept")).unwrap(),
        |world| {
            age(&world.state.join("notices").read_dir().unwrap().next().unwrap().unwrap().path().join("notice.json"))
        },
    ];
    for end in ends {
        let world = half_written();
        world.append("a.py", "mine\n");
        let notices = recover(&world.state, &world.project);
        assert_eq!(["one", "one", "other"].map(|listener| notices[0].is_news_to(listener)), [true, false, true]);
        assert!(world.recover().contains("stopped halfway"));
        end(&world);
        assert_eq!(world.recover(), "");
    }
}

#[test]
fn an_exchange_of_several_steps_that_was_killed_gives_the_file_back() {
    let world = half_written();
    let record = Journal::all(&world.state)[0].read().ok().unwrap();
    fs::rename(&record.files[1].path, aside(&record.files[1].spare)).unwrap();
    assert!(world.recover().contains("undone"));
    assert_eq!(world.tree(), tree(OLD));
}

#[test]
fn a_finished_write_is_taken_back_by_its_reverse_but_never_over_a_later_edit() {
    for is_edited in [false, true] {
        let mut world = World::new();
        world.write(&mut || Ok(())).0.unwrap();
        let Write { files, moves, .. } = &mut world.write;
        for file in files {
            file.path = crate::lang::moved(moves, &file.path);
            std::mem::swap(&mut file.old, &mut file.new);
        }
        moves.iter_mut().for_each(|step| std::mem::swap(&mut step.from, &mut step.to));
        world.append("z.py", if is_edited { "mine\n" } else { "" });
        let before = world.tree();
        assert_eq!(world.write(&mut || Ok(())).0.is_err(), is_edited);
        assert_eq!(world.tree(), if is_edited { before } else { tree(OLD) });
    }
}

#[test]
fn a_journal_that_cannot_be_read_is_told_and_blocks_nothing() {
    for (record, why) in [("", "damaged"), ("{\"version\": 2}", "damaged"), ("{\"version\": 3}", "newer Sextant")] {
        let mut world = half_written();
        fs::write(Journal::all(&world.state)[0].folder().join("record.json"), record).unwrap();
        assert!(world.recover().contains(why));
        world.write.files.remove(0);
        world.write(&mut || Ok(())).0.unwrap();
        assert!(tree(NEW).iter().all(|(name, text)| world.tree()[name] == *text));
    }
}

#[test]
fn a_journal_of_format_1_is_settled_in_its_own_project_alone() {
    let world = World::new();
    fs::write(world.project.join("a.py"), "new a\n").unwrap();
    fs::write(world.project.join(".sextant-1f-0.old"), "old a\n").unwrap();
    let file = |name: &str| {
        let [old, new] = ["old", "new"].map(|word| hash(format!("{word} {name}\n").as_bytes()));
        serde_json::json!({"path": world.project.join(format!("{name}.py")), "old": old, "new": new})
    };
    let files = [file("a"), file("z")];
    let record = serde_json::json!({"version": 1, "id": "1f", "files": files, "moves": [], "folders": []});
    fs::create_dir_all(&world.state).unwrap();
    fs::write(world.state.join("writing.json"), record.to_string()).unwrap();
    assert!(recover(&world.state, &world.state).is_empty() && world.tree()["a.py"] == "new a\n");
    assert!(world.recover().contains("undone"));
    assert_eq!(world.tree(), tree(OLD));
}
