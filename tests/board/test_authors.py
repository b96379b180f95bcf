from support.pages import words


def test_the_task_and_its_approval_name_the_models(world, serve):
    world.ready()
    board = serve()

    for path in ("/tasks/shop/1", "/tasks/shop/1/approve"):
        assert "Written by scripted. Reviewed by scripted." in words(board.html(path))
